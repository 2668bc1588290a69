package op

import (
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// normPooling is the max pooling fused into a batch normalisation. Normalising keeps a
// channel's order or reverses it, so the winners are picked first and they alone are normalised.
type normPooling struct {
	*maxPool
	won, signRow []float32
}

// pick returns the values of x that will be largest in their windows, once scaled.
func (p *normPooling) pick(rows channelRows, x, scale []float32) []float32 {
	won := kernel.Grow(&p.won, p.Images*p.Out.Area()*p.Channels)
	if slices.Min(scale) >= 0 {
		p.Forward([][]float32{x}, won)
		return won
	}
	signs := rows.spread(&p.signRow, func(i int) float32 {
		if scale[i] < 0 {
			return -1
		}
		return 1
	})
	flip := func(dst, src []float32) {
		rows.each(len(src), func(_ int, b rowBlock) { kernel.Mul(b.Size, b.of(dst), b.of(src), signs) })
	}
	flipped := kernel.Grow(&p.spreadGrad, len(x))
	flip(flipped, x)
	p.Forward([][]float32{flipped}, won)
	flip(won, won)
	return won
}

// backward sets xGrad = slope·x + offset, and adds wonGrad where the winners lie.
func (p *normPooling) backward(rows channelRows, xGrad, wonGrad, x []float32, slope, offset kernel.Matrix) {
	p.spread(xGrad, wonGrad, func(lo, hi int) {
		rows.walk(lo, hi, func(b rowBlock) {
			kernel.Affine(b.Size, b.of(xGrad), b.of(x), slope, offset, kernel.Unbounded)
		})
	})
}
