package kernel

// Panels is the right-hand matrix of a [Product], cut into strips of columns
// that each lie contiguously in memory, in the order that they are read.
type Panels struct {
	data       []float32
	rows, cols int
	width      int // of every panel but the last, in whole vectors
}

// PanelVectors returns the most vectors in a panel's row.
func PanelVectors() int { return max(len(active.product), 3) }

// PanelWidth returns the columns in each panel of a matrix, but for the last.
// Equal widths beat a wide panel followed by a narrow one.
func PanelWidth(cols int) int {
	vectors := CeilDiv(cols, active.lanes)
	return CeilDiv(vectors, CeilDiv(vectors, PanelVectors())) * active.lanes
}

// Resize makes p a matrix of the given size and unspecified contents.
func (p *Panels) Resize(rows, cols int) {
	p.rows, p.cols, p.width = rows, cols, PanelWidth(cols)
	Grow(&p.data, rows*Padded(cols))
}

// Count returns the number of panels.
func (p *Panels) Count() int { return CeilDiv(p.cols, p.width) }

// Panel returns panel i, which holds n columns from col on.
func (p *Panels) Panel(i int) (panel Matrix, col, n int) {
	col = i * p.width
	n = min(p.width, p.cols-col)
	return Rows(p.data[col*p.rows:][:p.rows*Padded(n)], Padded(n)), col, n
}

// Only returns a matrix of panel i alone, which shares its memory.
func (p *Panels) Only(i int) Panels { return p.Columns(i*p.width, p.width) }

// Columns is Only for up to n columns, from the start of a panel on.
func (p *Panels) Columns(first, n int) Panels {
	return Panels{p.data[first*p.rows:], p.rows, min(n, p.cols-first), p.width}
}

// Pack copies count rows of src to p, from row on.
func (p *Panels) Pack(row, count int, src Matrix) {
	for i := range p.Count() {
		panel, col, n := p.Panel(i)
		Copy(Size{count, n}, panel.From(row, 0), src.From(0, col))
	}
}

// PackTransposed copies count columns of src to rows of p, from row on.
func (p *Panels) PackTransposed(row, count int, src Matrix) {
	for i := range p.Count() {
		panel, col, n := p.Panel(i)
		Transpose(Size{n, count}, panel.From(row, 0), src.From(col, 0))
	}
}
