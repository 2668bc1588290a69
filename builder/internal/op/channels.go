package op

import (
	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// channelRows views a channels-last value as rows of several pixels each, so
// that a few channels still fill whole vectors.
type channelRows struct {
	*Env
	channels, width int
}

func newChannelRows(c *Call, input int) channelRows {
	c.want(input, ChannelsLast)
	const wide = 512
	channels := c.In[input].Shape[1]
	repeat := max(1, wide/channels)
	if repeat > 16 {
		repeat -= repeat % 16
	}
	return channelRows{c.Env, channels, repeat * channels}
}

// rowBlock is a few rows, which fit the first-level cache.
type rowBlock struct {
	kernel.Size
	start int
}

func (b rowBlock) of(value []float32) kernel.Matrix { return kernel.Rows(value[b.start:], b.Cols) }

// each shares out the rows of a value of n floats.
func (r channelRows) each(n int, body func(part int, b rowBlock)) {
	r.pool.Split(kernel.CeilDiv(n, r.width), func(part, lo, hi int) {
		r.walk(lo*r.width, min(hi*r.width, n), func(b rowBlock) { body(part, b) })
	})
}

// walk visits the floats from one pixel to another. The last row may be short.
func (r channelRows) walk(lo, hi int, body func(rowBlock)) {
	const mostRows = 8
	for lo < hi {
		size := kernel.Size{Rows: min(max((hi-lo)/r.width, 1), mostRows), Cols: min(hi-lo, r.width)}
		body(rowBlock{size, lo})
		lo += size.Rows * size.Cols
	}
}

// spread fills a row with a value for each channel, repeated for every pixel.
func (r channelRows) spread(row *[]float32, value func(channel int) float32) kernel.Matrix {
	values := kernel.Grow(row, r.width)
	for i := range r.channels {
		values[i] = value(i)
	}
	for done := r.channels; done < r.width; done *= 2 {
		copy(values[done:], values[:done])
	}
	return kernel.Row(values)
}

// channelAffine scales and shifts each channel by constants.
type channelAffine struct {
	channelRows
	input              int
	scale, shift       []float32
	clamp              kernel.Range
	scaleRow, shiftRow []float32
	learning           bool
	average            *averagePool // takes the result, which then never reaches memory
}

// withChannelConstant prepares a binary operator that has a constant with one
// value, or one for each channel, as a channelAffine. The function affine gets
// each such value, and whether the constant is the first operand.
func withChannelConstant(c *Call, affine func(v float32, first bool) (scale, shift float32)) (Result, bool) {
	input := 0
	if c.In[0].Const != nil {
		input = 1
	}
	x, constant := c.In[input], c.In[1-input]
	if x.Const != nil || constant.Const == nil || constant.Const.Floats == nil || len(x.Shape) < 2 ||
		len(constant.Shape) > len(x.Shape) {
		return Result{}, false
	}
	for i, d := range constant.Shape {
		if axis := i + len(x.Shape) - len(constant.Shape); d != 1 && (axis != 1 || d != x.Shape[1]) {
			return Result{}, false
		}
	}
	values := constant.Const.Floats
	r := newChannelAffine(c, input, func(i int) (float32, float32) { return affine(values[i%len(values)], input == 1) })
	if len(values) == 1 {
		// All channels are treated alike, so any layout will do.
		c.want(input, x.Layout)
	}
	return c.like(input, r.Kernel), true
}

func newChannelAffine(c *Call, input int, channel func(i int) (scale, shift float32)) Result {
	a := &channelAffine{channelRows: newChannelRows(c, input), input: input, clamp: kernel.Unbounded,
		learning: c.In[input].NeedsGrad}
	a.scale, a.shift = make([]float32, a.channels), make([]float32, a.channels)
	for i := range a.channels {
		a.scale[i], a.shift[i] = channel(i)
	}
	return c.like(input, a)
}

// after returns the map that applies scale and shift, if not nil, and then a.
func (a *channelAffine) after(scale, shift []float32) (newScale, newShift []float32) {
	for i := range scale {
		a.scale[i], a.shift[i] = a.scale[i]*scale[i], a.scale[i]*shift[i]+a.shift[i]
	}
	return a.scale, a.shift
}

func (a *channelAffine) Fuse(next Kernel) bool {
	if a.average != nil {
		return false
	}
	switch next := next.(type) {
	case *averagePool:
		if !a.learning && next.Channels == a.channels && next.In.Y > 1 {
			a.average, next.before, a.width = next, a, next.In.X*a.channels
			return true
		}
	case *clamp:
		return next.fuseInto(&a.clamp)
	case *channelAffine:
		if a.clamp == kernel.Unbounded {
			a.scale, a.shift = next.after(a.scale, a.shift)
			return true
		}
	}
	return false
}

func (a *channelAffine) Forward(in [][]float32, out []float32) {
	if a.scaleRow == nil {
		a.spread(&a.scaleRow, func(i int) float32 { return a.scale[i] })
		a.spread(&a.shiftRow, func(i int) float32 { return a.shift[i] })
	}
	if a.average != nil {
		a.average.Forward(in[a.input:], out)
		return
	}
	a.each(len(out), func(_ int, b rowBlock) {
		kernel.Affine(b.Size, b.of(out), b.of(in[a.input]), kernel.Row(a.scaleRow), kernel.Row(a.shiftRow), a.clamp)
	})
}

func (a *channelAffine) Backward(_ [][]float32, out, outGrad []float32, inGrad [][]float32) {
	a.each(len(out), func(_ int, b rowBlock) {
		grad := b.of(inGrad[a.input])
		kernel.ClampGrad(b.Size, grad, b.of(outGrad), b.of(out), a.clamp)
		kernel.Mul(b.Size, grad, grad, kernel.Row(a.scaleRow))
	})
}
