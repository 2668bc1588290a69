package op

import (
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

func (c *conv) Backward(in [][]float32, out, outGrad []float32, inGrad [][]float32) {
	var biasGrad []float32
	if c.hasBias {
		biasGrad = inGrad[2]
	}
	if c.pooling != nil && c.pooling.sparse() {
		c.pooling.backward(in, out, outGrad, inGrad)
	} else {
		grad := c.passClamp(out, outGrad, inGrad, biasGrad != nil)
		if c.pooling != nil {
			grad = c.pooling.spread(grad)
		}
		switch method := c.forward.method.(type) {
		case *winograd:
			method.backward(inGrad[0], inGrad[1], in[0], grad, c.filterView(in))
		case *direct:
			if inGrad[1] != nil {
				method.weightGrad(inGrad[1], in[0], grad)
			}
			if inGrad[0] != nil {
				c.inputGrad(inGrad[0], in, grad)
			}
		}
	}
	copy(biasGrad, c.channelSums.total(c.Env))
	if c.scale != nil && inGrad[1] != nil {
		c.scaleFilters(inGrad[1], inGrad[1])
	}
	if c.scale != nil && biasGrad != nil {
		kernel.Mul(kernel.Flat(c.filters), kernel.Row(biasGrad), kernel.Row(biasGrad), kernel.Row(c.scale))
	}
}

// passClamp returns the gradient before the clamp, which is also the
// residual's, and leaves its sum for each filter in channelSums.
func (c *conv) passClamp(out, outGrad []float32, inGrad [][]float32, sum bool) []float32 {
	grad, masked := outGrad, true
	switch last := inGrad[len(inGrad)-1]; {
	case c.residual && last != nil:
		grad = last
	case c.clamp != kernel.Unbounded:
		grad = kernel.Grow(&c.maskedGrad, len(out))
	default:
		masked = false
	}
	const block = 64 // rows, so that summing finds them in cache
	c.Env.pool.Split(len(out)/c.filters, func(part, lo, hi int) {
		for row := lo; row < hi; row += block {
			size := kernel.Size{Rows: min(block, hi-row), Cols: c.filters}
			rows := func(data []float32) kernel.Matrix { return kernel.Rows(data[row*c.filters:], c.filters) }
			if masked {
				kernel.ClampGrad(size, rows(grad), rows(outGrad), rows(out), c.clamp)
			}
			if sum {
				c.sumColumns(part, size, grad[row*c.filters:])
			}
		}
	})
	return grad
}

// sumColumns adds the rows of grad to a thread's channelSums.
func (c *conv) sumColumns(part int, size kernel.Size, grad []float32) {
	// Each row would wait for the one before it, so several are added at once.
	sums := kernel.Row(c.channelSums.of(part, c.filters))
	const fold = 8
	if wide := (kernel.Size{Rows: size.Rows / fold, Cols: fold * size.Cols}); wide.Rows > 1 {
		folded := kernel.Grow(&c.scratch[part].products, wide.Cols)
		clear(folded)
		kernel.Accumulate(wide, kernel.Row(folded), kernel.Rows(grad, wide.Cols))
		kernel.Accumulate(kernel.Size{Rows: fold, Cols: size.Cols}, sums, kernel.Rows(folded, size.Cols))
		grad, size.Rows = grad[wide.Rows*wide.Cols:], size.Rows%fold
	}
	kernel.Accumulate(size, sums, kernel.Rows(grad, size.Cols))
}

// A phase is the input pixels that have one remainder modulo the stride. The
// same taps touch them all, so their gradient is a correlation of the output
// gradient with those taps, reversed.
type phase struct {
	*correlation
	first patch.XY
	taps  kernel.Offsets
}

func (c *conv) inputGrad(dst []float32, in [][]float32, grad []float32) {
	first := c.phases == nil
	if first {
		c.phases = c.splitPhases()
	}
	if len(c.phases) < c.Stride.Area() {
		c.Env.pool.SplitFlat(len(dst), func(lo, hi int) { clear(dst[lo:hi]) })
	}
	for _, p := range c.phases {
		if first || !c.fixed {
			view := c.filterView(in)
			view.taps, view.transposed = p.taps, false
			p.method.setFilters(view)
		}
		row := c.In.X * c.Channels
		p.run(target{dst[p.first.Y*row+p.first.X*c.Channels:], c.In.Y * row, c.Stride.Y * row, c.Stride.X * c.Channels},
			grad, nil, nil, kernel.Unbounded)
	}
}

func (c *conv) splitPhases() []phase {
	phases := []phase{}
	for y := range min(c.Stride.Y, c.In.Y) {
		for x := range min(c.Stride.X, c.In.X) {
			rows, dilationY, padY := phaseTaps(y, c.Kernel.Y, c.Stride.Y, c.Dilation.Y, c.Pad.Y)
			cols, dilationX, padX := phaseTaps(x, c.Kernel.X, c.Stride.X, c.Dilation.X, c.Pad.X)
			if len(rows) == 0 || len(cols) == 0 {
				continue
			}
			g := patch.Geometry{
				Images: c.Images, Channels: c.filters, In: c.forward.out, Stride: patch.One,
				Out:    patch.XY{Y: kernel.CeilDiv(c.In.Y-y, c.Stride.Y), X: kernel.CeilDiv(c.In.X-x, c.Stride.X)},
				Kernel: patch.XY{Y: len(rows), X: len(cols)}, Dilation: patch.XY{Y: dilationY, X: dilationX},
				Pad: patch.XY{Y: padY, X: padX},
			}
			taps := kernel.NewOffsets(g.Kernel.Area(), func(i int) int {
				return (rows[i/len(cols)]*c.Kernel.X + cols[i%len(cols)]) * c.Channels / c.groups
			})
			phases = append(phases, phase{newCorrelation(c.Env, g, c.Channels, c.groups, c.fixed, bandPositions, patch.One),
				patch.XY{Y: y, X: x}, taps})
		}
	}
	return phases
}

// phaseTaps returns, along one axis, the taps that touch the pixel at first,
// last tap first, with the dilation and padding at which they read the output.
func phaseTaps(first, size, stride, dilation, pad int) (taps []int, outDilation, outPad int) {
	for tap := size - 1; tap >= 0; tap-- {
		if distance := tap*dilation - first - pad; distance%stride == 0 {
			if taps = append(taps, tap); len(taps) == 1 {
				outPad = distance / stride
			}
		}
	}
	if len(taps) < 2 {
		return taps, 1, outPad
	}
	return taps, (taps[0] - taps[1]) * dilation / stride, outPad
}
