package linalg

import "github.com/wtaonnx/wtaonnx/internal/kernel"

// Moments gathers the mean and variance of each column of many rows.
type Moments struct {
	count         int
	sums, squares []float64
	centre        []float32
}

// Add takes in rows, few enough to sum in float32.
func (m *Moments) Add(rows Matrix) {
	if m.centre == nil {
		m.sums, m.squares, m.centre = make([]float64, rows.Cols), make([]float64, rows.Cols), rows.ColumnMeans()
	}
	sums, squares := make([]float32, rows.Cols), make([]float32, rows.Cols)
	kernel.Moments(rows.Size(), kernel.Row(sums), kernel.Row(squares), rows.View(), kernel.Row(m.centre))
	for i := range sums {
		m.sums[i] += float64(sums[i])
		m.squares[i] += float64(squares[i])
	}
	m.count += rows.Rows
}

// Of returns the moments of a column.
func (m *Moments) Of(column int) (mean, variance float64) {
	offset := m.sums[column] / float64(m.count)
	return float64(m.centre[column]) + offset, max(0, m.squares[column]/float64(m.count)-offset*offset)
}
