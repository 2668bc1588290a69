package op

import (
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

// wholeTiles rounds a size up to tiles, in bands of rows that also hold whole pooling windows.
func wholeTiles(size patch.XY, side, poolRows int) (rounded patch.XY, rows int) {
	for rows = poolRows; rows%side != 0; {
		rows += poolRows
	}
	return patch.XY{Y: roundUp(size.Y, rows), X: roundUp(size.X, side)}, rows
}

// cheapest returns the transforms that cost the fewest multiplications, and their
// cost as a share of a direct product's. That is 1 where none pays.
func (c *correlation) cheapest(g patch.Geometry, poolRows int) (best kernel.Winograd, share float64) {
	share = 1
	threads, weights := c.pool.Threads(), g.Channels*kernel.Padded(c.filters)
	plain := g.Stride == patch.One && g.Dilation == patch.One
	direct := kernel.CeilDiv(g.Images*g.Out.Area(), threads) * g.Kernel.Area() * weights
	for _, w := range kernel.Winograds() {
		if !plain || g.Kernel != (patch.XY{Y: w.FilterSide, X: w.FilterSide}) {
			continue
		}
		out, _ := wholeTiles(g.Out, w.OutSide(), poolRows)
		tiles := g.Images * out.Area() / (w.OutSide() * w.OutSide())
		// What one point of a tile costs, and reading a transformed weight.
		point, reading := weights+3*w.TileSide*(kernel.Padded(g.Channels)+kernel.Padded(c.filters)), 10
		if w.Points()*weights > 1<<20 {
			reading = 30 // from beyond the cache
		}
		cost := kernel.CeilDiv(tiles, threads)*point + reading*weights
		if !c.fixed {
			cost += 3 * reading * weights // transforming it anew in every step
		}
		if s := float64(w.Points()*cost) / float64(direct); s < share {
			best, share = w, s
		}
	}
	return best, share
}

// winograd correlates tiles of 6×6 or 8×8 through Winograd's transforms, after which each
// point of a tile needs one product over the channels. That leaves a sixth to a third of the multiplications.
type winograd struct {
	*correlation
	kernel.Winograd
	inputs, outSide int
	// Where a band's tiles start: in its input, its result and the output gradient.
	inTiles, outTiles, gradTiles kernel.Offsets
	gradGrid                     *patch.Grid
	// Transformed tiles lie point by point, then tile by tile.
	inRows, channels kernel.Offsets
	panelRows        map[int]kernel.Offsets // by panel width
}

func newWinograd(c *correlation, transforms kernel.Winograd, g patch.Geometry, poolRows int) *winograd {
	w := &winograd{correlation: c, Winograd: transforms, inputs: g.Channels, outSide: transforms.OutSide(),
		panelRows: map[int]kernel.Offsets{}}
	var rowMultiple int
	g.Out, rowMultiple = wholeTiles(g.Out, w.outSide, poolRows)
	// Enough tiles to repay reading the weights, if their transforms fit the cache.
	tiles := min(max(1<<16/(w.Points()*g.Channels), 36), 60)
	positions, tile := tiles*w.outSide*w.outSide, patch.XY{Y: w.outSide, X: w.outSide}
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
	w.inRows = kernel.Strided(tiles, kernel.Padded(w.inputs))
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
	transformed.Resize(w.Points()*w.inputs, w.filters, false)
	w.pool.Split(w.inputs, func(_, lo, hi int) {
		for i := range plain.Count() {
			from, _, _ := plain.Panel(i)
			to, _, _ := transformed.Panel(i)
			step := w.inputs * from.Stride
			w.Filter.Apply(wholeTile(to.From(lo, 0).Data, w.TileSide, step),
				wholeTile(from.From(lo, 0).Data, w.grid.Kernel.X, step), (hi-lo)*from.Stride)
		}
	})
}

// byPoint sizes a buffer for a band's transformed tiles.
func (w *winograd) byPoint(buffer *[]float32, rows kernel.Offsets, channels int) kernel.Tiles {
	// An odd number of cache lines keeps the points out of each other's cache sets.
	const line = 16
	step := (kernel.CeilDiv(rows.Len()*kernel.Padded(channels), line) | 1) * line
	return kernel.Tiles{Data: kernel.Grow(buffer, w.Points()*step), Corners: rows, Row: w.TileSide * step, Col: step}
}

// transformInput returns the band's transformed tiles, and their number.
func (w *winograd) transformInput(s *scratch, b patch.Band, loaded []float32) (kernel.Tiles, int) {
	tiles, n := w.byPoint(&s.tiles, w.inRows, w.inputs), w.grid.Positions(b)/(w.outSide*w.outSide)
	w.Input.Apply(tiles, kernel.Tiles{Data: loaded, Corners: w.inTiles.Head(n), Row: w.grid.Pitch,
		Col: w.inputs}, w.inputs)
	return tiles, n
}

func (w *winograd) apply(s *scratch, b patch.Band, result, loaded, bias []float32, clamp *kernel.Range) {
	in, n := w.transformInput(s, b, loaded)
	// Taking a panel of filters at a time keeps its products in cache.
	for i := range w.panels[0].Count() {
		panel, col, cols := w.panels[0].Panel(i)
		filters, products := w.panels[0].Only(i), w.byPoint(&s.products, w.panelRows[panel.Stride].Head(n), cols)
		for point := range w.Points() {
			p := kernel.Product{C: kernel.Rows(products.Data[point*products.Col:], panel.Stride),
				A: in.Data[point*in.Col:], Rows: w.inRows.Head(n), Cols: w.channels, B: &filters,
				FirstRow: point * w.inputs}
			if level := w.Level[point/w.TileSide] * w.Level[point%w.TileSide]; bias != nil && level != 0 {
				p.Bias = kernel.Grow(&s.bias, cols)
				kernel.Scale(p.Bias, level, bias[col:])
			}
			p.Run()
		}
		w.Output.Apply(kernel.Tiles{Data: result[col:], Corners: w.outTiles, Row: w.grid.Out.X * w.pixel, Col: w.pixel},
			products, cols)
	}
	if clamp != nil {
		kernel.Clamp(kernel.Flat(w.grid.Positions(b)*w.pixel), kernel.Row(result), kernel.Row(result), *clamp)
	}
}

func (w *winograd) addWeightGrad(part int, b patch.Band, loaded, outGrad []float32) {
	s := &w.scratch[part]
	in, n := w.transformInput(s, b, loaded)
	grad := w.gradGrid.Load(b, outGrad, &s.gradBand, 0)
	rows := n | 1 // as in byPoint
	s.panels.Resize(w.Points()*rows, w.filters, false)
	for i := range s.panels.Count() {
		panel, col, cols := s.panels.Panel(i)
		step := rows * panel.Stride
		w.OutputGrad.Apply(kernel.Tiles{Data: panel.Data, Corners: w.panelRows[panel.Stride], Row: w.TileSide * step,
			Col: step},
			kernel.Tiles{Data: grad[col:], Corners: w.gradTiles.Head(n), Row: w.gradGrid.Pitch, Col: w.filters}, cols)
	}
	sums := kernel.Rows(w.weightSums.of(part, w.Points()*w.inputs*w.pixel), w.pixel)
	for point := range w.Points() {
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
			wholeTile(sums[lo*w.pixel:], w.TileSide, step), (hi-lo)*w.pixel)
	})
	return kernel.Rows(grads, w.pixel)
}
