package patch

import "github.com/wtaonnx/wtaonnx/internal/kernel"

// Blanks finds the windows that hold only zeros, as the background of a drawing
// or the silence in a recording does. Each thread needs its own.
type Blanks struct {
	columns, windows []float32
	kept             []int32
	// pause is the number of bands to pass unexamined, as the last had few blanks.
	pause int
}

// Skip returns the corners of a loaded band less some whose windows are blank.
func (s *Blanks) Skip(g *Grid, band []float32, corners kernel.Offsets) kernel.Offsets {
	const widest, pause = 64, 64 // wider windows are dear to examine, and seldom blank
	n, width := corners.At(corners.Len()-1)+1, g.Cover(One).X*g.Channels
	if s.pause--; s.pause > 0 || width > widest {
		return corners
	}
	// Sum the squares down each column of a window, then along its width.
	columns, windows := kernel.Grow(&s.columns, n+width-1), kernel.Grow(&s.windows, n)
	clear(columns)
	clear(windows)
	rows := kernel.Rows(band, g.Dilation.Y*g.Pitch)
	kernel.AddProduct(kernel.Size{Rows: g.Kernel.Y, Cols: len(columns)}, kernel.Row(columns), rows, rows)
	kernel.Accumulate(kernel.Size{Rows: width, Cols: n}, kernel.Row(windows), kernel.Rows(columns, 1))
	kept := corners.Where(windows, &s.kept)
	if kept.Len() == corners.Len() {
		s.pause = pause
	}
	return kept
}
