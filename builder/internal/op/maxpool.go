package op

import (
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

func init() {
	register("MaxPool", 1, 1, func(c *Call) (Result, error) {
		attr(c, "storage_order", 0) // concerns only the second output
		w, err := readWindow(c, attr[[]int](c, "kernel_shape", nil), attr(c, "ceil_mode", 0) != 0)
		return w.result(w.Channels, &maxPool{Env: c.Env, Geometry: w.Geometry, learning: c.In[0].NeedsGrad}), err
	}).limits("signals and images; no second output")
}

type maxPool struct {
	*Env
	patch.Geometry
	learning bool

	grid    *patch.Grid
	corners kernel.Offsets
	maxima  kernel.MaxPool
	winners []int32
}

// tiles reports whether the windows lie side by side inside the image.
func (p *maxPool) tiles() bool {
	return p.Kernel == p.Stride && p.Dilation == patch.One && p.Pad == patch.XY{} &&
		p.Out == patch.XY{Y: p.In.Y / p.Kernel.Y, X: p.In.X / p.Kernel.X}
}

// start returns where a band's outputs start.
func (p *maxPool) start(b patch.Band) int { return (b.Image*p.Out.Y + b.Row) * p.Out.X * p.Channels }

func (p *maxPool) Forward(in [][]float32, out []float32) {
	if p.grid == nil {
		p.grid = patch.NewGrid(p.Geometry, bandPositions, 1)
		taps := p.grid.Taps(1)
		p.corners, p.maxima = p.grid.Corners(patch.One),
			kernel.MaxPool{Taps: taps, Tags: taps, Channels: p.Channels, Range: kernel.Unbounded}
		if p.learning {
			p.winners = kernel.Alloc[int32](len(out))
		}
	}
	p.grid.Each(p.pool, 1, func(part int, b patch.Band) {
		var winners []int32
		if p.learning {
			winners = p.winners[p.start(b):]
		}
		loaded := p.grid.Load(b, in[0], &p.scratch[part].band, kernel.Unbounded.Low)
		p.maxima.Run(out[p.start(b):], winners, loaded, p.corners.Head(p.grid.Positions(b)))
	})
}

func (p *maxPool) Backward(_ [][]float32, _, outGrad []float32, inGrad [][]float32) {
	p.spread(inGrad[0], outGrad, func(lo, hi int) { clear(inGrad[0][lo:hi]) })
}

// spread adds each gradient to its winner's place in dst, after begin has set that image's floats.
func (p *maxPool) spread(dst, grad []float32, begin func(lo, hi int)) {
	p.grid.EachByImage(p.pool, 1, func(part int, b patch.Band) {
		if b.Row == 0 {
			begin(p.grid.Span(b))
		}
		p.grid.AddTo(b, dst, &p.scratch[part].gradBand, func(sums []float32) {
			for i := 0; i < p.grid.Positions(b); i += p.Out.X {
				windows, at := kernel.Rows(sums[p.corners.At(i):], p.Stride.X*p.Channels), p.start(b)+i*p.Channels
				p.maxima.Spread(p.Out.X, windows, grad[at:], p.winners[at:])
			}
		})
	})
}
