package op

import (
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

// backward retraces apply, tile by tile. So both gradients share one transform of outGrad, and
// neither takes more multiplications than the result did. Either may be nil.
func (w *winograd) backward(xGrad, weightGrad, x, outGrad []float32, filters filterView) {
	each, turned := w.grid.Each, (*kernel.Panels)(nil)
	if xGrad != nil {
		each, turned = w.grid.EachByImage, w.turn(filters)
	}
	each(w.pool, func(part int, b patch.Band) {
		s, n := &w.scratch[part], w.tiles(b)
		grad := w.byPoint(&s.tiles, w.gradRows.Head(n), oddLines(w.filters))
		w.OutputGrad.Apply(grad, kernel.Tiles{Data: w.gradGrid.Load(b, outGrad, &s.gradBand, 0),
			Corners: w.gradTiles.Head(n), Row: w.gradGrid.Pitch, Col: w.filters}, w.filters)
		if weightGrad != nil {
			w.addWeightGrad(part, grad, w.tilesIn(b, w.grid.Load(b, x, &s.band, 0)))
		}
		if xGrad != nil {
			w.addInputGrad(s, b, xGrad, grad, turned)
		}
	})
	if weightGrad != nil {
		w.totalWeightGrad(weightGrad)
	}
}

// turn returns the transformed filters with a row for each filter.
func (w *winograd) turn(filters filterView) *kernel.Panels {
	if w.turned != nil {
		return w.turned
	}
	turned := &w.panels[0]
	if w.fixed {
		turned = new(kernel.Panels)
		w.turned = turned
	}
	filters.transposed = false
	w.transformFilters(turned, filters, w.filters, w.inputs)
	return turned
}

// addWeightGrad adds a band's share to the thread's weightSums: for each point, a row for each filter.
func (w *winograd) addWeightGrad(part int, grad, in kernel.Tiles) {
	panels, n, width := &w.scratch[part].panels, grad.Corners.Len(), kernel.Padded(w.inputs)
	rows := n | 1 // as in oddLines
	panels.Resize(w.Points()*rows, width, false)
	for i := range panels.Count() {
		panel, col, cols := panels.Panel(i)
		step, channels := rows*panel.Stride, in
		channels.Data = in.Data[col:]
		w.Input.Apply(kernel.Tiles{Data: panel.Data, Corners: w.rowsOf(panel, n), Row: w.TileSide * step, Col: step},
			channels, min(cols, w.inputs-col))
	}
	sums := kernel.Rows(w.weightSums.of(part, w.Points()*w.filters*width), width)
	for point := range w.Points() {
		p := kernel.Product{C: sums.From(point*w.filters, 0), A: grad.Data[point*grad.Col:],
			Rows: w.outChannels, Cols: grad.Corners, B: panels, FirstRow: point * rows, Add: true}
		p.Run()
	}
}

func (w *winograd) totalWeightGrad(dst []float32) {
	width, taps := kernel.Padded(w.inputs), w.grid.Kernel.Area()
	sums := w.weightSums.total(w.Env)
	w.pool.Split(w.filters, func(part, lo, hi int) {
		filter := kernel.Grow(&w.scratch[part].result, taps*width)
		for f := lo; f < hi; f++ {
			w.FilterGrad.Apply(wholeTile(filter, w.grid.Kernel.X, width),
				wholeTile(sums[f*width:], w.TileSide, w.filters*width), w.inputs)
			kernel.Copy(kernel.Size{Rows: taps, Cols: w.inputs}, kernel.Rows(dst[f*taps*w.inputs:], w.inputs),
				kernel.Rows(filter, width))
		}
	})
}

func (w *winograd) addInputGrad(s *scratch, b patch.Band, xGrad []float32, grad kernel.Tiles, turned *kernel.Panels) {
	// The filters' padding is zero, so what a last vector adds to the next pixel is too.
	sums := kernel.Grow(&s.band, w.grid.Size()+kernel.Padded(1))
	clear(sums)
	for i := range turned.Count() {
		panel, col, cols := turned.Panel(i)
		filters, products := turned.Only(i), w.byPoint(&s.products, w.rowsOf(panel, w.tiles(b)), cols)
		for point := range w.Points() {
			p := kernel.Product{C: kernel.Rows(products.Data[point*products.Col:], cols),
				A: grad.Data[point*grad.Col:], Rows: grad.Corners, Cols: w.outChannels, B: &filters,
				FirstRow: point * w.filters}
			p.Run()
		}
		w.InputGrad.Apply(w.tilesIn(b, sums[col:]), products, min(cols, w.inputs-col))
	}
	if lo, hi := w.grid.Span(b); b.Row == 0 {
		clear(xGrad[lo:hi])
	}
	w.grid.AddBack(b, xGrad, sums)
}
