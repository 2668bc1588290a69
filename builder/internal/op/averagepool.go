package op

import (
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

func init() {
	register("AveragePool", 1, 1, func(c *Call) (Result, error) {
		w, err := readWindow(c, attr[[]int](c, "kernel_shape", nil), attr(c, "ceil_mode", 0) != 0)
		return w.result(w.Channels, &averagePool{c.Env, w, attr(c, "count_include_pad", 0) != 0}), err
	}).limits("signals and images")
}

type averagePool struct {
	*Env
	window
	countPads bool
}

// tapsWithin returns the first of a window's taps along one axis that lies in
// low..high, and how many do.
func tapsWithin(start, taps, dilation, low, high int) (first, count int) {
	skipped := kernel.CeilDiv(max(0, low-start), dilation)
	return start + skipped*dilation, max(0, min(taps, kernel.CeilDiv(high-start, dilation))-skipped)
}

// covered returns, for one window, the offset of its first pixel in the image,
// its rows and columns there, and the weight of each in the mean.
func (p *averagePool) covered(position int) (offset int, taps patch.XY, weight float32) {
	y, x := position/p.Out.X%p.Out.Y*p.Stride.Y-p.Pad.Y, position%p.Out.X*p.Stride.X-p.Pad.X
	top, rows := tapsWithin(y, p.Kernel.Y, p.Dilation.Y, 0, p.In.Y)
	left, cols := tapsWithin(x, p.Kernel.X, p.Dilation.X, 0, p.In.X)
	counted := patch.XY{Y: rows, X: cols}
	if p.countPads && p.Opset < 19 { // until then ONNX Runtime also counts what ceil_mode adds
		counted = p.Kernel
	} else if p.countPads {
		_, counted.Y = tapsWithin(y, p.Kernel.Y, p.Dilation.Y, y, p.In.Y+p.padEnd.Y)
		_, counted.X = tapsWithin(x, p.Kernel.X, p.Dilation.X, x, p.In.X+p.padEnd.X)
	}
	if cols == 0 {
		rows = 0
	}
	return ((position/p.Out.Area()*p.In.Y+top)*p.In.X + left) * p.Channels, patch.XY{Y: rows, X: cols},
		1 / float32(max(1, counted.Area()))
}

// row returns the pixels of one row of a window.
func (p *averagePool) row(images []float32, offset, row int) kernel.Matrix {
	return kernel.Rows(images[offset+row*p.Dilation.Y*p.In.X*p.Channels:], p.Dilation.X*p.Channels)
}

func (p *averagePool) Forward(in [][]float32, out []float32) {
	p.pool.Split(p.Images*p.Out.Area(), func(_, lo, hi int) {
		for position := lo; position < hi; position++ {
			offset, taps, weight := p.covered(position)
			mean := out[position*p.Channels:][:p.Channels]
			clear(mean)
			for y := range taps.Y {
				kernel.Accumulate(kernel.Size{Rows: taps.X, Cols: p.Channels}, kernel.Row(mean),
					p.row(in[0], offset, y))
			}
			kernel.Scale(mean, weight, mean)
		}
	})
}

func (p *averagePool) Backward(_ [][]float32, _, outGrad []float32, inGrad [][]float32) {
	image := p.In.Area() * p.Channels
	p.pool.Split(p.Images, func(part, lo, hi int) {
		share := kernel.Grow(&p.scratch[part].result, p.Channels)
		for position := lo * p.Out.Area(); position < hi*p.Out.Area(); position++ {
			if position%p.Out.Area() == 0 {
				clear(inGrad[0][position/p.Out.Area()*image:][:image])
			}
			offset, taps, weight := p.covered(position)
			kernel.Scale(share, weight, outGrad[position*p.Channels:])
			for y := range taps.Y {
				kernel.Accumulate(kernel.Size{Rows: taps.X, Cols: p.Channels}, p.row(inGrad[0], offset, y),
					kernel.Row(share))
			}
		}
	})
}
