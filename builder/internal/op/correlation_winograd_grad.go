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
	if w.returning.slices > 1 { // or each image is cleared when it is reached
		w.pool.SplitFlat(len(xGrad), func(lo, hi int) { clear(xGrad[lo:hi]) })
	}
	each(w.pool, w.returning.slices, func(part int, b patch.Band) {
		s, n := &w.scratch[part], w.tiles(b)
		grad := w.byPoint(&s.tiles, w.gradRows.Head(n), oddLines(w.filters))
		w.OutputGrad.Apply(grad, kernel.Tiles{Data: w.gradGrid.Load(b, outGrad, &s.gradBand, 0),
			Corners: w.gradTiles.Head(n), Row: w.gradGrid.Pitch, Col: w.filters}, w.filters)
		if weightGrad != nil {
			w.addWeightGrad(part, b.Slice, grad, w.tilesIn(b, w.grid.Load(b, x, &s.band, 0)))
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
func (w *winograd) addWeightGrad(part, slice int, grad, in kernel.Tiles) {
	first, count := w.returning.slice(slice)
	panels, n, width := &w.scratch[part].panels, grad.Corners.Len(), kernel.Padded(count)
	rows := odd(n)
	panels.Resize(w.Points()*rows, width)
	for i := range panels.Count() {
		panel, col, cols := panels.Panel(i)
		step, channels := rows*panel.Stride, in
		channels.Data = in.Data[first+col:]
		w.Input.Apply(kernel.Tiles{Data: panel.Data, Corners: w.rowsOf(panel, n), Row: w.TileSide * step, Col: step},
			channels, min(cols, count-col))
	}
	sums := kernel.Rows(w.weightSums.of(part, w.Points()*odd(w.filters)*width), width)
	for point := range w.Points() {
		p := kernel.Product{C: sums.From(point*odd(w.filters), 0), A: grad.Data[point*grad.Col:],
			Rows: w.outChannels, Cols: grad.Corners, B: panels, FirstRow: point * rows, Add: true}
		p.Run()
	}
}

func (w *winograd) totalWeightGrad(dst []float32) {
	taps, slices := w.grid.Kernel.Area(), w.returning.slices
	w.pool.Split(slices*w.filters, func(part, lo, hi int) {
		for i := lo; i < hi; i++ {
			first, count := w.returning.slice(i / w.filters)
			f, width := i%w.filters, kernel.Padded(count)
			sums := w.weightSums.add(i/w.filters, slices, f*width, odd(w.filters)*width,
				kernel.Size{Rows: w.Points(), Cols: width})
			filter := kernel.Grow(&w.scratch[part].result, taps*width)
			w.FilterGrad.Apply(wholeTile(filter, w.grid.Kernel.X, width), wholeTile(sums.Data, w.TileSide, sums.Stride),
				count)
			kernel.Copy(kernel.Size{Rows: taps, Cols: count}, kernel.Rows(dst[f*taps*w.inputs+first:], w.inputs),
				kernel.Rows(filter, width))
		}
	})
	w.weightSums.reset()
}

func (w *winograd) addInputGrad(s *scratch, b patch.Band, xGrad []float32, grad kernel.Tiles, turned *kernel.Panels) {
	// The filters' padding is zero, so what a last vector adds to the next pixel is too.
	sums := kernel.Grow(&s.band, w.grid.Size()+kernel.Padded(1))
	clear(sums)
	first, count := w.returning.slice(b.Slice)
	own := turned.Columns(first, kernel.Padded(count))
	for i := range own.Count() {
		panel, col, cols := own.Panel(i)
		filters, products := own.Only(i), w.byPoint(&s.products, w.rowsOf(panel, w.tiles(b)), cols)
		for point := range w.Points() {
			p := kernel.Product{C: kernel.Rows(products.Data[point*products.Col:], cols),
				A: grad.Data[point*grad.Col:], Rows: grad.Corners, Cols: w.outChannels, B: &filters,
				FirstRow: point * odd(w.filters)}
			p.Run()
		}
		w.InputGrad.Apply(w.tilesIn(b, sums[first+col:]), products, min(cols, count-col))
	}
	if lo, hi := w.grid.Span(b); b.Row == 0 && count == w.inputs {
		clear(xGrad[lo:hi])
	}
	w.grid.AddBack(b, xGrad[first:], sums[first:], count)
}
