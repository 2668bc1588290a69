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
		_, cost := c.tiled(w, g, poolRows).divide(threads)
		if s := float64(w.Points()*cost) / float64(direct); s < share {
			best, share = w, s
		}
	}
	return best, share
}

// tiled returns the work on one point of all tiles.
func (c *correlation) tiled(w kernel.Winograd, g patch.Geometry, poolRows int) workload {
	out, rows := wholeTiles(g.Out, w.OutSide(), poolRows)
	weights := g.Channels * kernel.Padded(c.filters)
	work := workload{units: g.Images * out.Y / rows, positions: rows * out.X / (w.OutSide() * w.OutSide()),
		columns: c.filters, weights: weights, reading: readingCost(w.Points() * weights),
		preparing: 2*w.TileSide*kernel.Padded(g.Channels) + (w.TileSide+w.OutSide())*kernel.Padded(c.filters)}
	if !c.fixed {
		work.reading *= 4 // transforming them anew in every step
	}
	return work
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
	inRows, gradRows, inChannels, outChannels kernel.Offsets
	panelRows                                 []kernel.Offsets // by a panel's vectors, from 1
	// turned holds fixed filters as the input's gradient needs them.
	turned *kernel.Panels
	// returning divides the input's channels for the gradients.
	returning slicing
}

func newWinograd(c *correlation, transforms kernel.Winograd, g patch.Geometry, poolRows int) *winograd {
	w := &winograd{correlation: c, Winograd: transforms, inputs: g.Channels, outSide: transforms.OutSide()}
	work := c.tiled(transforms, g, poolRows)
	c.slicing, _ = work.divide(c.pool.Threads())
	work.units, work.positions, work.columns = g.Images, work.units/g.Images*work.positions, g.Channels
	w.returning, _ = work.divide(c.pool.Threads())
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
	w.inRows, w.gradRows = kernel.Strided(tiles, oddLines(w.inputs)), kernel.Strided(tiles, oddLines(c.filters))
	w.inChannels, w.outChannels = kernel.Strided(w.inputs, 1), kernel.Strided(c.filters, 1)
	for i := range kernel.PanelVectors() {
		w.panelRows = append(w.panelRows, kernel.Strided(tiles, (i+1)*kernel.Padded(1)))
	}
	return w
}

// oddLines rounds n floats up to an odd number of cache lines. Rows that far apart keep out of each other's cache sets.
func oddLines(n int) int {
	const line = 16
	return (kernel.CeilDiv(n, line) | 1) * line
}

// odd does the same for a number of rows.
func odd(rows int) int { return rows | 1 }

// rowsOf returns where a panel has the rows of n tiles.
func (w *winograd) rowsOf(panel kernel.Matrix, n int) kernel.Offsets {
	return w.panelRows[panel.Stride/kernel.Padded(1)-1].Head(n)
}

var origin = kernel.Strided(1, 0)

// wholeTile views data as a single tile whose pixels are step floats long.
func wholeTile(data []float32, side, step int) kernel.Tiles {
	return kernel.Tiles{Data: data, Corners: origin, Row: side * step, Col: step}
}

func (w *winograd) setFilters(v filterView) {
	w.takePanels(1)
	w.transformFilters(&w.panels[0], v, w.inputs, w.filters)
}

// transformFilters gives each point a matrix of the given size. Zeros fill its
// rows to whole vectors, which products store faster than parts of one.
func (w *winograd) transformFilters(transformed *kernel.Panels, v filterView, rows, cols int) {
	plain := &w.plainFilters
	plain.Resize(w.grid.Kernel.Area()*rows, cols)
	if last, _, n := plain.Panel(plain.Count() - 1); n < last.Stride {
		clear(last.Data)
	}
	v.pack(w.Env, plain, 0, rows)
	transformed.Resize(w.Points()*odd(rows), kernel.Padded(cols))
	w.pool.Split(rows, func(_, lo, hi int) {
		for i := range plain.Count() {
			from, _, _ := plain.Panel(i)
			to, _, _ := transformed.Panel(i)
			w.Filter.Apply(wholeTile(to.From(lo, 0).Data, w.TileSide, odd(rows)*from.Stride),
				wholeTile(from.From(lo, 0).Data, w.grid.Kernel.X, rows*from.Stride), (hi-lo)*from.Stride)
		}
	})
}

// byPoint sizes a buffer for transformed tiles that lie pitch apart, at the given rows.
func (w *winograd) byPoint(buffer *[]float32, rows kernel.Offsets, pitch int) kernel.Tiles {
	step := oddLines(rows.Len() * pitch)
	return kernel.Tiles{Data: kernel.Grow(buffer, w.Points()*step), Corners: rows, Row: w.TileSide * step, Col: step}
}

// tilesIn returns the tiles of a loaded band.
func (w *winograd) tilesIn(b patch.Band, loaded []float32) kernel.Tiles {
	return kernel.Tiles{Data: loaded, Corners: w.inTiles.Head(w.tiles(b)), Row: w.grid.Pitch, Col: w.inputs}
}

func (w *winograd) tiles(b patch.Band) int { return w.grid.Positions(b) / (w.outSide * w.outSide) }

func (w *winograd) apply(s *scratch, b patch.Band, result, loaded, bias []float32, clamp *kernel.Range) {
	n := w.tiles(b)
	in := w.byPoint(&s.tiles, w.inRows.Head(n), oddLines(w.inputs))
	w.Input.Apply(in, w.tilesIn(b, loaded), w.inputs)
	// Taking a panel of filters at a time keeps its products in cache.
	first, count := w.slice(b.Slice)
	own := w.panels[0].Columns(first, kernel.Padded(count))
	for i := range own.Count() {
		panel, col, cols := own.Panel(i)
		col += first
		filters, products := own.Only(i), w.byPoint(&s.products, w.rowsOf(panel, n), cols)
		for point := range w.Points() {
			p := kernel.Product{C: kernel.Rows(products.Data[point*products.Col:], panel.Stride),
				A: in.Data[point*in.Col:], Rows: in.Corners, Cols: w.inChannels, B: &filters,
				FirstRow: point * odd(w.inputs)}
			if level := w.Level[point/w.TileSide] * w.Level[point%w.TileSide]; bias != nil && level != 0 {
				p.Bias = kernel.Grow(&s.bias, cols)
				kernel.Scale(p.Bias[:min(cols, w.filters-col)], level, bias[col:])
			}
			p.Run()
		}
		w.Output.Apply(kernel.Tiles{Data: result[col:], Corners: w.outTiles, Row: w.grid.Out.X * w.pixel, Col: w.pixel},
			products, cols)
	}
	if clamp != nil {
		pixels := kernel.Rows(result[first:], w.pixel)
		kernel.Clamp(kernel.Size{Rows: w.grid.Positions(b), Cols: kernel.Padded(count)}, pixels, pixels, *clamp)
	}
}
