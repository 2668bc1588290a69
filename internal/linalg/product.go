package linalg

import (
	"sync"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// Factor is a matrix, or its transpose, as one side of a product.
type Factor struct {
	Matrix
	transposed bool
}

func (m Matrix) Plain() Factor { return Factor{m, false} }
func (m Matrix) T() Factor     { return Factor{m, true} }

// Product returns a·b.
func Product(pool *parallel.Pool, a, b Factor) Matrix {
	rows, cols := a.Rows, b.Cols
	if a.transposed {
		rows = a.Cols
	}
	if b.transposed {
		cols = b.Rows
	}
	product := New(rows, cols)
	Multiply(pool, product, a, b)
	return product
}

// Multiply sets dst = a·b, on all threads. A matrix times its own transpose takes about half as long.
func Multiply(pool *parallel.Pool, dst Matrix, a, b Factor) {
	multiply(pool, dst, a, b, a.transposed != b.transposed && a.Size() == b.Size() && len(a.Data) > 0 &&
		&a.Data[0] == &b.Data[0])
}

// MultiplySymmetric is [Multiply] for factors whose product is known to be symmetric.
func MultiplySymmetric(pool *parallel.Pool, dst Matrix, a, b Factor) { multiply(pool, dst, a, b, true) }

// Blocks of this size stay in cache, and bound the memory that packing takes.
const blockRows, blockDepth = 128, 512

var sparePanels = sync.Pool{New: func() any { return new(kernel.Panels) }}

func multiply(pool *parallel.Pool, dst Matrix, a, b Factor, symmetric bool) {
	depth, rowStep, colStep := a.Cols, a.Cols, 1
	if a.transposed {
		depth, rowStep, colStep = a.Rows, 1, a.Cols
	}
	panels := sparePanels.Get().(*kernel.Panels)
	defer sparePanels.Put(panels)
	rows, cols := kernel.Strided(blockRows, rowStep), kernel.Strided(min(depth, blockDepth), colStep)
	for k, n := 0, 0; k < depth; k += n {
		n = kernel.CeilDiv(depth-k, kernel.CeilDiv(depth-k, blockDepth))
		pack(pool, panels, b, k, n, dst.Cols)
		// Each thread takes every so-many blocks of rows, as in a triangle the lower ones are longer.
		height := min(blockRows, kernel.Padded(kernel.CeilDiv(dst.Rows, pool.Threads())))
		if symmetric && pool.Threads() > 1 {
			height = min(height, 24)
		}
		blocks := kernel.CeilDiv(dst.Rows, height)
		pool.Split(pool.Parts(blocks), func(part, _, _ int) {
			for block := part; block < blocks; block += pool.Parts(blocks) {
				row, end := block*height, min((block+1)*height, dst.Rows)
				for i := range panels.Count() {
					_, col, _ := panels.Panel(i)
					if symmetric {
						row = max(row, col)
					}
					if panel := panels.Only(i); row < end {
						p := kernel.Product{C: dst.View().From(row, col), A: a.Data[row*rowStep+k*colStep:],
							Rows: rows.Head(end - row), Cols: cols.Head(n), B: &panel, Add: k > 0}
						p.Run()
					}
				}
			}
		})
	}
	if symmetric && depth > 0 {
		mirror(pool, dst, panels)
	}
}

// pack fills panels with n rows of b, from row k on.
func pack(pool *parallel.Pool, panels *kernel.Panels, b Factor, k, n, cols int) {
	panels.Resize(n, cols)
	pool.Split(panels.Count(), func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			_, col, _ := panels.Panel(i)
			if panel := panels.Only(i); b.transposed {
				panel.PackTransposed(0, n, b.View().From(col, k))
			} else {
				panel.Pack(0, n, b.View().From(k, col))
			}
		}
	})
}

// mirror copies what lies below each panel's square on the diagonal to the right of it.
func mirror(pool *parallel.Pool, m Matrix, panels *kernel.Panels) {
	pool.Split(panels.Count()-1, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			_, col, n := panels.Panel(i)
			kernel.Transpose(kernel.Size{Rows: m.Rows - col - n, Cols: n}, m.View().From(col, col+n),
				m.View().From(col+n, col))
		}
	})
}
