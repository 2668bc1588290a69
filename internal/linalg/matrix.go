// Package linalg is dense linear algebra on our kernels.
package linalg

import "github.com/wtaonnx/wtaonnx/internal/kernel"

// Matrix holds its rows end to end.
type Matrix struct {
	Rows, Cols int
	Data       []float32
}

// New returns a matrix of zeros.
func New(rows, cols int) Matrix { return Matrix{rows, cols, kernel.Alloc[float32](rows * cols)} }

// Row returns row i.
func (m Matrix) Row(i int) []float32 { return m.Data[i*m.Cols:][:m.Cols] }

// Slice returns rows lo to hi, sharing their memory.
func (m Matrix) Slice(lo, hi int) Matrix {
	return Matrix{hi - lo, m.Cols, m.Data[lo*m.Cols : hi*m.Cols]}
}

func (m Matrix) Size() kernel.Size   { return kernel.Size{Rows: m.Rows, Cols: m.Cols} }
func (m Matrix) View() kernel.Matrix { return kernel.Rows(m.Data, m.Cols) }

// Normalize scales each row to unit length.
func (m Matrix) Normalize() { kernel.Normalize(m.Data, m.Cols, 1) }

// ColumnMeans returns the mean row.
func (m Matrix) ColumnMeans() []float32 {
	means := kernel.Alloc[float32](m.Cols)
	kernel.Accumulate(m.Size(), kernel.Row(means), m.View())
	kernel.Scale(means, 1/float32(m.Rows), means)
	return means
}

// Centre subtracts the mean row from every row.
func (m Matrix) Centre() {
	shift := m.ColumnMeans()
	kernel.Scale(shift, -1, shift)
	kernel.Accumulate(m.Size(), m.View(), kernel.Row(shift))
}

// RemoveRowMeans subtracts from each row the mean of its own elements.
func (m Matrix) RemoveRowMeans() {
	ones := make([]float32, m.Cols)
	for i := range ones {
		ones[i] = 1
	}
	for i := range m.Rows {
		kernel.Blend(m.Row(i), 1, m.Row(i), -kernel.Dot(ones, m.Row(i))/float32(m.Cols), ones)
	}
}

// Scratch returns m with the given size and unspecified contents.
func (m *Matrix) Scratch(rows, cols int) Matrix {
	*m = Matrix{rows, cols, kernel.Grow(&m.Data, rows*cols)}
	return *m
}

// Reshaped views the same values in rows of another length.
func (m Matrix) Reshaped(cols int) Matrix { return Matrix{len(m.Data) / cols, cols, m.Data} }

// ScaleColumns multiplies each column by its own factor.
func (m Matrix) ScaleColumns(by []float32) { kernel.Mul(m.Size(), m.View(), m.View(), kernel.Row(by)) }
