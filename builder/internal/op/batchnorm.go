package op

import (
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

func init() {
	register("BatchNormalization", 5, 5,
		prepareBatchNorm).limits("no `training_mode`: it uses the batch's statistics only in training here")
}

// Positions of BatchNormalization's inputs after the first.
const (
	normScale = 1 + iota
	normShift
	normMean
	normVariance
)

func prepareBatchNorm(c *Call) (Result, error) {
	only(c, "spatial", 1)
	only(c, "training_mode", 0)
	epsilon, momentum := float64(attr(c, "epsilon", float32(1e-5))), float64(attr(c, "momentum", float32(0.9)))
	shape, constants := c.In[0].Shape, 0
	for _, v := range c.In[1:] {
		if len(shape) < 2 || !slices.Equal(v.Shape, shape[1:2]) {
			return Result{}, mismatch("a statistic or scale", v.Shape, "the input", shape)
		}
		if v.Const != nil {
			constants++
		}
	}
	if constants == 4 {
		return newChannelAffine(c, 0, func(i int) (scale, shift float32) {
			of := func(input int) float64 { return float64(c.In[input].Const.Floats[i]) }
			factor := of(normScale) / math.Sqrt(of(normVariance)+epsilon)
			return float32(factor), float32(of(normShift) - of(normMean)*factor)
		}), nil
	}
	if running := func(v *Value) bool {
		return v.Const == nil && v.Producer == nil && !v.NeedsGrad &&
			!v.Batched
	}; !running(c.In[normMean]) || !running(c.In[normVariance]) {
		deviation := c.apply("Sqrt", nil, c.affine(c.In[normVariance], 1, float32(epsilon)))
		centred := c.apply("Sub", nil, c.In[0], c.alongChannels(c.In[normMean]))
		return same(c.scaleChannels(centred, c.apply("Div", nil, c.In[normScale], deviation), c.In[normShift]))
	}
	n := &batchNorm{channelRows: newChannelRows(c, 0), epsilon: epsilon, momentum: momentum, clamp: kernel.Unbounded}
	n.mean, n.inverseDeviation, n.sums = make([]float64, n.channels), make([]float64, n.channels),
		make([]float64, 2*n.channels)
	return c.like(0, n), nil
}

// alongChannels shapes a list to broadcast along the first input's channels.
func (c *Call) alongChannels(v *Value) *Value {
	return c.reshape(v, append([]int{-1}, ones(len(c.In[0].Shape)-2)...))
}

func (c *Call) scaleChannels(x, scale, shift *Value) *Value {
	return c.apply("Add", nil, c.apply("Mul", nil, x, c.alongChannels(scale)), c.alongChannels(shift))
}

// batchNorm normalises by the batch's own statistics, and moves the running
// ones, which are among its inputs, towards them.
type batchNorm struct {
	channelRows
	epsilon, momentum, count float64
	residual                 bool
	clamp                    kernel.Range
	pooling                  *normPooling

	mean, inverseDeviation, sums   []float64
	scaleRow, shiftRow, rowA, rowB []float32
}

func (n *batchNorm) Fuse(next Kernel) bool {
	switch next := next.(type) {
	case *clamp:
		return next.fuseInto(&n.clamp)
	case *maxPool:
		if !n.residual && n.pooling == nil && next.Channels == n.channels {
			n.pooling = &normPooling{maxPool: next}
			return true
		}
	case *sum:
		if !n.residual && n.pooling == nil && n.clamp == kernel.Unbounded {
			n.residual = true
			return true
		}
	}
	return false
}

// sumChannels returns each channel's totals of the two sums that add makes.
func (n *batchNorm) sumChannels(floats int, add func(part int, block rowBlock, a, b kernel.Matrix)) (a, b []float64) {
	n.each(floats, func(part int, block rowBlock) {
		sums := n.channelSums.of(part, 2*n.width)
		add(part, block, kernel.Row(sums), kernel.Row(sums[n.width:]))
	})
	total := n.channelSums.total(n.Env)
	clear(n.sums)
	a, b = n.sums[:n.channels], n.sums[n.channels:]
	for pixel := 0; pixel < n.width; pixel += n.channels {
		for i := range a {
			a[i] += float64(total[pixel+i])
			b[i] += float64(total[n.width+pixel+i])
		}
	}
	return a, b
}

func (n *batchNorm) Forward(in [][]float32, out []float32) {
	// Measuring from the first pixel keeps the variance exact under a large mean.
	x := in[0]
	centre := n.spread(&n.rowA, func(i int) float32 { return x[i] })
	sums, squares := n.sumChannels(len(x), func(_ int, b rowBlock, sums, squares kernel.Matrix) {
		kernel.Moments(b.Size, sums, squares, b.of(x), centre)
	})
	// Ranks have different first pixels, so they add up sums about zero, in float64.
	own := float64(len(x) / n.channels)
	for i, first := range x[:n.channels] {
		first := float64(first)
		sums[i], squares[i] = sums[i]+own*first, squares[i]+first*(2*sums[i]+own*first)
	}
	n.Group.Sum64(n.sums)
	n.count = own * float64(n.Whole) / float64(n.Batch)
	renewed := 1 - n.momentum
	if n.Measuring {
		renewed = 1
	}
	for i := range n.channels {
		n.mean[i] = sums[i] / n.count
		variance := max(0, squares[i]/n.count-n.mean[i]*n.mean[i])
		n.inverseDeviation[i] = 1 / math.Sqrt(variance+n.epsilon)
		in[normMean][i] += float32(renewed * (n.mean[i] - float64(in[normMean][i])))
		in[normVariance][i] += float32(renewed * (variance*n.count/max(1, n.count-1) - float64(in[normVariance][i])))
	}
	scale := n.spread(&n.scaleRow, func(i int) float32 { return in[normScale][i] * float32(n.inverseDeviation[i]) })
	shift := n.spread(&n.shiftRow, func(i int) float32 { return in[normShift][i] - float32(n.mean[i])*n.scaleRow[i] })
	if n.pooling != nil {
		x = n.pooling.pick(n.channelRows, x, n.scaleRow[:n.channels])
	}
	n.each(len(out), func(_ int, b rowBlock) {
		if n.residual {
			kernel.AffineAdd(b.Size, b.of(out), b.of(x), scale, shift, b.of(in[len(in)-1]), n.clamp)
		} else {
			kernel.Affine(b.Size, b.of(out), b.of(x), scale, shift, n.clamp)
		}
	})
}

// output returns a block of out, or what serves as well to tell where the clamp
// held. Computing that again from x is faster than fetching it.
func (n *batchNorm) output(part int, b rowBlock, x, out []float32) kernel.Matrix {
	switch {
	case n.clamp == kernel.Unbounded:
		return b.of(x)
	case n.residual:
		return b.of(out)
	}
	y := kernel.Rows(kernel.Grow(&n.scratch[part].result, b.Rows*b.Cols), b.Cols)
	kernel.Affine(b.Size, y, b.of(x), kernel.Row(n.scaleRow), kernel.Row(n.shiftRow), n.clamp)
	return y
}

// Overwrites implements Overwriter.
func (n *batchNorm) Overwrites() bool { return n.pooling == nil }

func (n *batchNorm) Backward(in [][]float32, out, outGrad []float32, inGrad [][]float32) {
	x, mean := in[0], n.spread(&n.rowA, func(i int) float32 { return float32(n.mean[i]) })
	if n.pooling != nil {
		x = n.pooling.won
	}
	sums, products := n.sumChannels(len(x), func(part int, b rowBlock, sums, products kernel.Matrix) {
		kernel.NormGradSums(b.Size, sums, products, b.of(outGrad), n.output(part, b, x, out), b.of(x), mean, n.clamp)
	})
	for i := range inGrad[normScale] {
		inGrad[normScale][i] = float32(products[i] * n.inverseDeviation[i])
	}
	for i := range inGrad[normShift] {
		inGrad[normShift][i] = float32(sums[i])
	}
	n.Group.Sum64(n.sums)
	slope := n.spread(&n.rowA, func(i int) float32 {
		return -n.scaleRow[i] * float32(products[i]*n.inverseDeviation[i]*n.inverseDeviation[i]/n.count)
	})
	offset := n.spread(&n.rowB, func(i int) float32 {
		return -n.scaleRow[i]*float32(sums[i]/n.count) - n.rowA[i]*float32(n.mean[i])
	})
	if scale := kernel.Row(n.scaleRow); n.pooling == nil {
		n.each(len(x), func(part int, b rowBlock) {
			if last := inGrad[len(inGrad)-1]; n.residual && last != nil {
				kernel.ClampGrad(b.Size, b.of(last), b.of(outGrad), b.of(out), n.clamp)
			}
			if inGrad[0] != nil {
				kernel.NormGrad(b.Size, b.of(inGrad[0]), b.of(outGrad), n.output(part, b, x, out), b.of(x), scale,
					slope, offset, n.clamp)
			}
		})
	} else if inGrad[0] != nil {
		wonGrad := kernel.Grow(&n.maskedGrad, len(x))
		n.each(len(x), func(_ int, b rowBlock) {
			kernel.ClampGrad(b.Size, b.of(wonGrad), b.of(outGrad), b.of(out), n.clamp)
			kernel.Mul(b.Size, b.of(wonGrad), b.of(wonGrad), scale)
		})
		n.pooling.backward(n.channelRows, inGrad[0], wonGrad, in[0], slope, offset)
	}
}
