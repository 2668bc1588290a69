package op

import (
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

// pooling is the max-pooling fused into a convolution. Forward keeps only each
// window's maximum and which position won. Only winners have a gradient, so
// backward may visit them alone: a quarter of the work behind a 2×2 pool, and
// less where ReLU has zeroed some.
type pooling struct {
	*conv
	out     patch.XY
	maxPool kernel.MaxPool
	windows kernel.Offsets // in a band of the convolution's result
	winners []int32        // the winning patch's offset from its window's first

	grid                  *patch.Grid
	corners, spreadTaps   kernel.Offsets
	gradRows, alignedRows kernel.Offsets
	toWeights, toInput    kernel.Footprint
	aligned               []float32 // the weights, each run starting on a vector
}

func newPooling(c *conv) *pooling {
	p := &pooling{conv: c, out: patch.XY{Y: c.Out.Y / c.pool.Y, X: c.Out.X / c.pool.X}}
	g := c.Geometry
	g.Out = c.forward.out
	p.grid = patch.NewGrid(g, bandPositions, c.pool.Y)

	result, pixel := c.forward.grid, c.forward.pixel
	rows := min(result.Largest.Rows/c.pool.Y, p.out.Y)
	p.windows = kernel.NewOffsets(result.Largest.Images*rows*p.out.X, func(i int) int {
		image, y, x := i/(rows*p.out.X), i/p.out.X%rows, i%p.out.X
		return ((image*result.Largest.Rows+y*c.pool.Y)*result.Out.X + x*c.pool.X) * pixel
	})
	p.maxPool = kernel.MaxPool{
		Channels: c.filters, Range: c.clamp,
		Taps: kernel.NewOffsets(c.pool.Area(), func(i int) int {
			return (i/c.pool.X*result.Out.X + i%c.pool.X) * pixel
		}),
		Tags: kernel.NewOffsets(c.pool.Area(), func(i int) int {
			return p.grid.Offset(patch.XY{Y: i / c.pool.X * c.Stride.Y, X: i % c.pool.X * c.Stride.X})
		}),
	}
	if c.learning {
		p.winners = kernel.Alloc[int32](c.Images * p.out.Area() * c.filters)
		p.corners = p.grid.Corners(c.pool)
		p.spreadTaps = kernel.NewOffsets(c.pool.Area(), func(i int) int {
			return (i/c.pool.X*g.Out.X + i%c.pool.X) * c.filters
		})
		runs, length := p.grid.Runs()
		p.gradRows = kernel.Strided(c.filters, c.patchSize())
		p.toWeights = kernel.NewFootprint(kernel.Strided(runs.Len(), length), runs, length)
		p.alignedRows = kernel.Strided(c.filters, runs.Len()*kernel.Padded(length))
		p.toInput = kernel.NewFootprint(runs, kernel.Strided(runs.Len(), kernel.Padded(length)), length)
	}
	return p
}

// span returns where a band's pooled values start, and its number of windows.
func (p *pooling) span(b patch.Band) (start, windows int) {
	row := b.Row / p.pool.Y
	return (b.Image*p.out.Y + row) * p.out.X * p.filters, b.Images * min(b.Rows/p.pool.Y, p.out.Y-row) * p.out.X
}

func (p *pooling) forward(x, out []float32) {
	correlation := p.conv.forward
	correlation.grid.Each(p.Env.pool, 1, func(part int, b patch.Band) {
		start, windows := p.span(b)
		var winners []int32
		if p.learning {
			winners = p.winners[start:]
		}
		p.maxPool.Run(out[start:], winners, correlation.band(part, b, nil, x, p.bias, nil), p.windows.Head(windows))
	})
}

// sparse reports whether visiting the winners is faster than products over all
// positions. Each of its multiplications costs about three of a product's.
func (p *pooling) sparse() bool {
	visits := 3.5 / float64(p.pool.Area())
	if p.clamp != kernel.Unbounded {
		visits /= 2
	}
	return visits*float64(p.filters) < p.conv.forward.cost*float64(kernel.Padded(p.filters))
}

// spread returns the gradient before pooling, which is zero except at the winners.
func (p *pooling) spread(grad []float32) []float32 {
	row := p.out.X * p.pool.X * p.filters
	spread, back := kernel.Grow(&p.spreadGrad, len(grad)*p.pool.Area()), p.maxPool
	back.Taps = p.spreadTaps
	p.Env.pool.Split(p.Images*p.out.Y, func(_, lo, hi int) {
		for y := lo; y < hi; y++ {
			windows, at := spread[y*p.pool.Y*row:][:p.pool.Y*row], y*p.out.X*p.filters
			clear(windows)
			back.Spread(p.out.X, kernel.Rows(windows, p.pool.X*p.filters), grad[at:], p.winners[at:])
		}
	})
	return spread
}

func (p *pooling) backward(in [][]float32, out, outGrad []float32, inGrad [][]float32) {
	if inGrad[0] != nil {
		runs, length := p.grid.Runs()
		kernel.Grow(&p.aligned, p.filters*runs.Len()*kernel.Padded(length))
		kernel.Copy(kernel.Size{Rows: p.filters * runs.Len(), Cols: length},
			kernel.Rows(p.aligned, kernel.Padded(length)), kernel.Rows(p.weights(in), length))
	}
	p.grid.EachByImage(p.Env.pool, 1, func(part int, b patch.Band) {
		start, windows := p.span(b)
		size := kernel.Size{Rows: windows, Cols: p.filters}
		grad := kernel.Grow(&p.scratch[part].result, windows*p.filters)
		kernel.ClampGrad(kernel.Flat(len(grad)), kernel.Row(grad), kernel.Row(outGrad[start:]), kernel.Row(out[start:]),
			p.clamp)
		if p.hasBias {
			p.sumColumns(part, size, grad)
		}
		if inGrad[1] != nil {
			p.addWeightGrad(part, b, in[0], size, grad, p.winners[start:])
		}
		if inGrad[0] != nil {
			p.addInputGrad(part, b, inGrad[0], grad, p.winners[start:])
		}
	})
	copy(inGrad[1], p.weightSums.total(p.Env))
}

// addWeightGrad adds to each filter the patches with which it won.
func (p *pooling) addWeightGrad(part int, b patch.Band, x []float32, size kernel.Size, grad []float32,
	winners []int32) {
	s := &p.scratch[part]
	kernel.TransposeWords(size, kernel.Grow(&s.tiles, len(grad)), grad)
	kernel.TransposeWords(size, kernel.Grow(&s.tags, len(grad)), winners)
	s.sparse.Fill(s.tiles, s.tags, p.corners.Head(size.Rows), p.maxPool.Tags)
	s.sparse.Gather(p.weightSums.of(part, p.filters*p.patchSize()), p.gradRows, p.grid.Load(b, x, &s.band, 0),
		p.toWeights)
}

// addInputGrad adds to each patch the filters that won with it.
func (p *pooling) addInputGrad(part int, b patch.Band, xGrad, grad []float32, winners []int32) {
	s := &p.scratch[part]
	sums := kernel.Grow(&s.gradBand, p.grid.Size())
	clear(sums)
	for i := range p.pool.Area() {
		tag := p.maxPool.Tags.At(i)
		s.sparse.FillTagged(grad, winners, p.alignedRows, tag)
		s.sparse.Gather(sums[tag:], p.corners, p.aligned, p.toInput)
	}
	if lo, hi := p.grid.Span(b); b.Row == 0 {
		clear(xGrad[lo:hi])
	}
	p.grid.AddBack(b, xGrad, sums, p.Channels)
}
