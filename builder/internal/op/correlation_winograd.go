package op

import (
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

const (
	tileSide = 6
	points   = tileSide * tileSide
)

// outSide returns the side of the outputs that one tile gives.
func outSide(g patch.Geometry) int { return tileSide + 1 - g.Kernel.X }

// winogradPays compares both methods' costs, counted in multiplications.
func (c *correlation) winogradPays(g patch.Geometry) bool {
	_, ok := kernel.WinogradFor(g.Kernel.X)
	if !ok || g.Kernel.Y != g.Kernel.X || g.Stride != patch.One || g.Dilation != patch.One {
		return false
	}
	const transform = 16 // a channel of one point of a tile
	threads, weights := c.pool.Threads(), g.Channels*kernel.Padded(c.filters)
	tiles := g.Images * kernel.CeilDiv(g.Out.Y, outSide(g)) * kernel.CeilDiv(g.Out.X, outSide(g))
	tiles = roundUp(kernel.CeilDiv(tiles, threads), kernel.TileRows())
	reading := 10 // a transformed weight
	if points*weights > 1<<20 {
		reading = 30 // from beyond the cache
	}
	cost := tiles*(weights+transform*(kernel.Padded(g.Channels)+kernel.Padded(c.filters))) + reading*weights
	if !c.fixed {
		cost += 3 * reading * weights // transforming it anew in every step
	}
	return points*cost < kernel.CeilDiv(g.Images*g.Out.Area(), threads)*g.Kernel.Area()*weights
}

// winograd correlates 6×6 tiles through Winograd's transforms, after which
// each of the 36 points needs one product over the channels. That is a quarter
// of the multiplications for 3×3 and 4×4 filters, and 36% for 2×2 and 5×5.
type winograd struct {
	*correlation
	kernel.Winograd
	inputs, outSide int
	// Where a band's tiles start: in its input, its result and the output gradient.
	inTiles, outTiles, gradTiles kernel.Offsets
	gradGrid                     *patch.Grid
	// Transformed tiles lie point by point, then tile by tile.
	inRows, outRows, channels kernel.Offsets
	panelRows                 map[int]kernel.Offsets // by panel width
}

func newWinograd(c *correlation, g patch.Geometry, poolRows int) *winograd {
	w := &winograd{correlation: c, inputs: g.Channels, outSide: outSide(g), panelRows: map[int]kernel.Offsets{}}
	w.Winograd, _ = kernel.WinogradFor(g.Kernel.X)
	rowMultiple := poolRows
	for rowMultiple%w.outSide != 0 {
		rowMultiple += poolRows
	}
	// Enough tiles to repay reading the weights, if their transforms fit the cache.
	tiles := min(max(2048/max(g.Channels, c.filters), 32), 64)
	positions, tile := tiles*w.outSide*w.outSide, patch.XY{Y: w.outSide, X: w.outSide}
	g.Out = patch.XY{Y: roundUp(g.Out.Y, rowMultiple), X: roundUp(g.Out.X, w.outSide)}
	c.grid, c.pixel = patch.NewGrid(g, positions, rowMultiple), kernel.Padded(c.filters)

	onOutput := func(channels int, size patch.XY) *patch.Grid {
		pixels := pointwise(g.Images, channels, size)
		pixels.Out = g.Out
		return patch.NewGrid(pixels, positions, rowMultiple)
	}
	w.gradGrid = onOutput(c.filters, c.out)
	w.inTiles, w.outTiles, w.gradTiles = c.grid.Corners(tile), onOutput(c.pixel, g.Out).Corners(tile),
		w.gradGrid.Corners(tile)
	tiles = w.inTiles.Len()
	w.inRows, w.outRows = kernel.Strided(tiles, kernel.Padded(w.inputs)), kernel.Strided(tiles, c.pixel)
	w.channels = kernel.Strided(w.inputs, 1)
	var row kernel.Panels
	row.Resize(1, c.filters, false)
	for i := range row.Count() {
		panel, _, _ := row.Panel(i)
		w.panelRows[panel.Stride] = kernel.Strided(tiles, panel.Stride)
	}
	return w
}

var origin = kernel.Strided(1, 0)

// wholeTile views data as a single tile whose pixels are step floats long.
func wholeTile(data []float32, side, step int) kernel.Tiles {
	return kernel.Tiles{Data: data, Corners: origin, Row: side * step, Col: step}
}

func (w *winograd) setFilters(v filterView) {
	w.takePanels(1)
	plain, transformed := &w.plainFilters, &w.panels[0]
	plain.Resize(w.grid.Kernel.Area()*w.inputs, w.filters, false)
	v.pack(w.Env, plain, 0, w.inputs)
	transformed.Resize(points*w.inputs, w.filters, false)
	w.pool.Split(w.inputs, func(_, lo, hi int) {
		for i := range plain.Count() {
			from, _, _ := plain.Panel(i)
			to, _, _ := transformed.Panel(i)
			step := w.inputs * from.Stride
			w.Filter.Apply(wholeTile(to.From(lo, 0).Data, tileSide, step),
				wholeTile(from.From(lo, 0).Data, w.grid.Kernel.X, step), (hi-lo)*from.Stride)
		}
	})
}

// byPoint sizes a buffer for a band's transformed tiles.
func byPoint(buffer *[]float32, rows kernel.Offsets, channels int) kernel.Tiles {
	// An odd number of cache lines keeps the points out of each other's cache sets.
	const line = 16
	step := (kernel.CeilDiv(rows.Len()*kernel.Padded(channels), line) | 1) * line
	return kernel.Tiles{Data: kernel.Grow(buffer, points*step), Corners: rows, Row: tileSide * step, Col: step}
}

// transformInput returns the band's transformed tiles, and their number.
func (w *winograd) transformInput(s *scratch, b patch.Band, loaded []float32) (kernel.Tiles, int) {
	tiles, n := byPoint(&s.tiles, w.inRows, w.inputs), w.grid.Positions(b)/(w.outSide*w.outSide)
	kernel.WinogradInput.Apply(tiles, kernel.Tiles{Data: loaded, Corners: w.inTiles.Head(n), Row: w.grid.Pitch,
		Col: w.inputs}, w.inputs)
	return tiles, n
}

func (w *winograd) apply(s *scratch, b patch.Band, result, loaded, bias []float32, clamp *kernel.Range) {
	in, n := w.transformInput(s, b, loaded)
	products := byPoint(&s.products, w.outRows, w.filters)
	products.Corners = products.Corners.Head(n)
	for point := range points {
		p := kernel.Product{C: kernel.Rows(products.Data[point*products.Col:], w.pixel), A: in.Data[point*in.Col:],
			Rows: w.inRows.Head(n), Cols: w.channels, B: &w.panels[0], FirstRow: point * w.inputs}
		if level := kernel.WinogradLevel[point/tileSide] * kernel.WinogradLevel[point%tileSide]; bias != nil {
			p.Bias = kernel.Grow(&s.bias, w.filters)
			kernel.Scale(p.Bias, level, bias)
		}
		p.Run()
	}
	w.Output.Apply(kernel.Tiles{Data: result, Corners: w.outTiles, Row: w.grid.Out.X * w.pixel, Col: w.pixel}, products,
		w.filters)
	if clamp != nil {
		kernel.Clamp(kernel.Flat(w.grid.Positions(b)*w.pixel), kernel.Row(result), kernel.Row(result), *clamp)
	}
}

func (w *winograd) addWeightGrad(part int, b patch.Band, loaded, outGrad []float32) {
	s := &w.scratch[part]
	in, n := w.transformInput(s, b, loaded)
	grad := w.gradGrid.Load(b, outGrad, &s.gradBand, 0)
	rows := n | 1 // as in byPoint
	s.panels.Resize(points*rows, w.filters, false)
	for i := range s.panels.Count() {
		panel, col, cols := s.panels.Panel(i)
		step := rows * panel.Stride
		w.OutputGrad.Apply(kernel.Tiles{Data: panel.Data, Corners: w.panelRows[panel.Stride], Row: tileSide * step,
			Col: step},
			kernel.Tiles{Data: grad[col:], Corners: w.gradTiles.Head(n), Row: w.gradGrid.Pitch, Col: w.filters}, cols)
	}
	sums := kernel.Rows(w.weightSums.of(part, points*w.inputs*w.pixel), w.pixel)
	for point := range points {
		p := kernel.Product{C: sums.From(point*w.inputs, 0), A: in.Data[point*in.Col:],
			Rows: w.channels, Cols: w.inRows.Head(n), B: &s.panels, FirstRow: point * rows, Add: true}
		p.Run()
	}
}

func (w *winograd) weightGrad() kernel.Matrix {
	sums, step := w.weightSums.total(w.Env), w.inputs*w.pixel
	grads := kernel.Grow(&w.filterGrads, w.grid.Kernel.Area()*step)
	w.pool.Split(w.inputs, func(_, lo, hi int) {
		w.FilterGrad.Apply(wholeTile(grads[lo*w.pixel:], w.grid.Kernel.X, step),
			wholeTile(sums[lo*w.pixel:], tileSide, step), (hi-lo)*w.pixel)
	})
	return kernel.Rows(grads, w.pixel)
}
