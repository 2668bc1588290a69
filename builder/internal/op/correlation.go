package op

import (
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

// bandPositions is enough positions to repay reading the weights, and few
// enough that a band's input and result stay in the second-level cache.
const bandPositions = 256

// correlation slides filters over images. A convolution is one correlation,
// and its input gradient a few more.
type correlation struct {
	*Env
	// grid may have more positions than out, to make whole tiles.
	grid     *patch.Grid
	out      patch.XY
	filters  int
	pixel    int // distance between the pixels of a band's result
	method   method
	tileSide int     // of its transforms, if it has any
	cost     float64 // as a share of a direct product's
	slicing          // of the filters
	// fixed filters are packed once, into panels of their own.
	fixed  bool
	panels []kernel.Panels
}

// method is a way to compute a correlation, one band at a time.
type method interface {
	setFilters(filterView)
	// apply writes the band's slice of a result for each of its positions. Bias and clamp may be nil.
	apply(s *scratch, b patch.Band, result, loaded, bias []float32, clamp *kernel.Range)
}

// filterView reads, from weights stored filter by filter, the matrix of one tap.
type filterView struct {
	data      []float32
	taps      kernel.Offsets
	stride    int
	groupStep int
	// transposed is set where a row of the matrix is an output channel.
	transposed bool
}

// pack fills panels with one group's weights: inputs rows for each tap.
func (v filterView) pack(e *Env, panels *kernel.Panels, group, inputs int) {
	const block = 64
	blocks := kernel.CeilDiv(inputs, block)
	e.pool.Split(v.taps.Len()*blocks, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			tap, row := i/blocks, i%blocks*block
			matrix := kernel.Rows(v.data[group*v.groupStep+v.taps.At(tap):], v.stride)
			if v.transposed {
				panels.PackTransposed(tap*inputs+row, min(block, inputs-row), matrix.From(0, row))
			} else {
				panels.Pack(tap*inputs+row, min(block, inputs-row), matrix.From(row, 0))
			}
		}
	})
}

// newCorrelation chooses a method. A band has whole rows of pooling windows and,
// unless the method needs more, about the given number of positions.
func newCorrelation(e *Env, g patch.Geometry, filters, groups int, fixed bool, positions int,
	pool patch.XY) *correlation {
	c := &correlation{Env: e, out: g.Out, filters: filters, pixel: filters, fixed: fixed, cost: 1}
	if transforms, share := c.cheapest(g, pool.Y); groups == 1 && share < 1 {
		c.method, c.tileSide, c.cost = newWinograd(c, transforms, g, pool.Y), transforms.TileSide, share
	} else {
		c.grid = patch.NewGrid(g, positions, pool.Y)
		c.method = newDirect(c, groups, pool.Y)
	}
	if pool != patch.One { // pooling takes all filters at once
		c.slicing = slicing{1, filters}
	}
	return c
}

// bounds returns r, or nil if it changes nothing.
func bounds(r *kernel.Range) *kernel.Range {
	if *r == kernel.Unbounded {
		return nil
	}
	return r
}

// takePanels provides n matrices to pack the filters into.
func (c *correlation) takePanels(n int) {
	if c.fixed {
		c.panels = make([]kernel.Panels, n)
		return
	}
	c.packed = append(c.packed, make([]kernel.Panels, max(0, n-len(c.packed)))...)
	c.panels = c.packed[:n]
}

// band computes one band into result, or into scratch if that is nil.
func (c *correlation) band(part int, b patch.Band, result, x, bias []float32, clamp *kernel.Range) []float32 {
	s := &c.scratch[part]
	if result == nil {
		result = kernel.Grow(&s.result, c.grid.Positions(c.grid.Largest)*c.pixel)
	}
	c.method.apply(s, b, result, c.grid.Load(b, x, &s.band, 0), bias, clamp)
	return result
}

// target is where results go: the distances between images, rows and pixels.
type target struct {
	data              []float32
	image, row, pixel int
}

func (c *correlation) contiguous(data []float32) target {
	return target{data, c.out.Area() * c.filters, c.out.X * c.filters, c.filters}
}

// run sets dst = clamp(filters∗x + bias + residual). The last two may be nil.
func (c *correlation) run(dst target, x, bias, residual []float32, clamp kernel.Range) {
	finish := func(b patch.Band, pixels, at int, result kernel.Matrix) {
		first, n := c.slice(b.Slice)
		size, to := kernel.Size{Rows: pixels, Cols: n}, kernel.Rows(dst.data[at+first:], dst.pixel)
		if residual != nil {
			kernel.Add(size, to, result.From(0, first), kernel.Rows(residual[at+first:], dst.pixel), clamp)
		} else {
			kernel.Clamp(size, to, result.From(0, first), clamp)
		}
	}
	inPlace := c.grid.Out == c.out && dst.pixel == c.pixel && dst.row == c.out.X*c.pixel && dst.image == c.out.Y*dst.row
	c.grid.Each(c.pool, c.slices, func(part int, b patch.Band) {
		at := b.Image*dst.image + b.Row*dst.row
		switch {
		case inPlace && residual != nil:
			finish(b, c.grid.Positions(b), at, kernel.Rows(c.band(part, b, dst.data[at:], x, bias, nil), c.pixel))
			return
		case inPlace:
			c.band(part, b, dst.data[at:], x, bias, bounds(&clamp))
			return
		}
		result := kernel.Rows(c.band(part, b, nil, x, bias, nil), c.pixel)
		for i := range b.Images {
			for y := range min(b.Rows, c.out.Y-b.Row) {
				finish(b, c.out.X, at+i*dst.image+y*dst.row, result.From((i*b.Rows+y)*c.grid.Out.X, 0))
			}
		}
	})
}
