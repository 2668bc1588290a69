package wta

import (
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// Matrix holds its rows end to end.
type Matrix struct {
	Rows, Cols int
	Data       []float32
}

func newMatrix(rows, cols int) Matrix { return Matrix{rows, cols, kernel.Alloc[float32](rows * cols)} }

// Row returns row i.
func (m Matrix) Row(i int) []float32 { return m.Data[i*m.Cols:][:m.Cols] }

// slice returns rows lo to hi, sharing their memory.
func (m Matrix) slice(lo, hi int) Matrix {
	return Matrix{hi - lo, m.Cols, m.Data[lo*m.Cols : hi*m.Cols]}
}

func (m Matrix) size() kernel.Size   { return kernel.Size{Rows: m.Rows, Cols: m.Cols} }
func (m Matrix) view() kernel.Matrix { return kernel.Rows(m.Data, m.Cols) }

func (m Matrix) normalize() { kernel.Normalize(m.Data, m.Cols, 1) }

// columnMeans returns the mean row.
func (m Matrix) columnMeans() []float32 {
	means := kernel.Alloc[float32](m.Cols)
	kernel.Accumulate(m.size(), kernel.Row(means), m.view())
	kernel.Scale(means, 1/float32(m.Rows), means)
	return means
}

// centre subtracts the mean row from every row.
func (m Matrix) centre() {
	shift := m.columnMeans()
	kernel.Scale(shift, -1, shift)
	kernel.Accumulate(m.size(), m.view(), kernel.Row(shift))
}

// removeRowMeans subtracts from each row the mean of its own elements.
func (m Matrix) removeRowMeans() {
	ones := make([]float32, m.Cols)
	for i := range ones {
		ones[i] = 1
	}
	for i := range m.Rows {
		kernel.Blend(m.Row(i), 1, m.Row(i), -kernel.Dot(ones, m.Row(i))/float32(m.Cols), ones)
	}
}

// factor is a matrix, or its transpose, as one side of a product.
type factor struct {
	Matrix
	transposed bool
}

func (m Matrix) plain() factor      { return factor{m, false} }
func (m Matrix) transposed() factor { return factor{m, true} }

// multiply sets dst = a·b, on all threads.
func multiply(pool *parallel.Pool, dst Matrix, a, b factor) {
	depth, rowStep, colStep := a.Cols, a.Cols, 1
	if a.transposed {
		depth, rowStep, colStep = a.Rows, 1, a.Cols
	}
	// Blocks of this size stay in cache, and bound the memory that packing takes.
	const blockRows, blockDepth = 128, 1024
	var panels kernel.Panels
	rows, cols := kernel.Strided(blockRows, rowStep), kernel.Strided(min(depth, blockDepth), colStep)
	for k := 0; k < depth; k += blockDepth {
		n := min(blockDepth, depth-k)
		panels.Resize(n, dst.Cols, false)
		if b.transposed {
			panels.PackTransposed(0, n, b.view().From(0, k))
		} else {
			panels.Pack(0, n, b.view().From(k, 0))
		}
		pool.Split(dst.Rows, func(_, lo, hi int) {
			for row := lo; row < hi; row += blockRows {
				p := kernel.Product{C: dst.view().From(row, 0), A: a.Data[row*rowStep+k*colStep:],
					Rows: rows.Head(min(blockRows, hi-row)), Cols: cols.Head(n), B: &panels, Add: k > 0}
				p.Run()
			}
		})
	}
}
