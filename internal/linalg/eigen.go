package linalg

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// Eigen returns a symmetric matrix's eigenvalues, largest first, and a row for each one's vector.
func Eigen(symmetric Matrix) ([]float64, Matrix, error) {
	d, wide := symmetric.Rows, make([]float64, len(symmetric.Data))
	for i, v := range symmetric.Data {
		if wide[i] = float64(v); v-v != 0 {
			return nil, Matrix{}, ErrSingular
		}
	}
	var lapack gonum.Implementation
	t := tridiagonal{diagonal: make([]float64, d), beside: make([]float64, d)}
	reflections, work := make([]float64, d), make([]float64, 64*d)
	lapack.Dsytrd(blas.Upper, d, wide, d, t.diagonal, t.beside, reflections, work, len(work))
	lapack.Dorgtr(blas.Upper, d, wide, d, reflections, work, len(work))
	vectors := New(d, d)
	kernel.TransposeWords(vectors.Size(), vectors.Data, narrowed(wide, d).Data)
	t.basis, t.spare = slices.Collect(slices.Chunk(vectors.Data, d)), make([]float32, d)
	if !t.diagonalise() {
		return nil, Matrix{}, ErrSingular
	}
	order, values, sorted := Indices(d), make([]float64, d), New(d, d)
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(t.diagonal[b], t.diagonal[a]) })
	for i, from := range order {
		values[i] = t.diagonal[from]
		copy(sorted.Row(i), t.basis[from])
	}
	return values, sorted, nil
}

// tridiagonal is a symmetric matrix in a basis that leaves it three diagonals. Most
// of the work lies in turning that basis, which our kernels do far faster than gonum.
type tridiagonal struct {
	diagonal, beside []float64
	basis            [][]float32
	spare            []float32
}

// diagonalise runs the QL algorithm, and reports whether it converged.
func (t *tridiagonal) diagonalise() bool {
	const precision = 1e-9 // of the largest entry: finer than float32
	largest := 0.0
	for i, v := range t.diagonal {
		largest = max(largest, math.Abs(v)+math.Abs(t.beside[i]))
	}
	for lo, sweeps := 0, 0; lo < len(t.diagonal); sweeps++ {
		// The last entry beside the diagonal lies outside the matrix, and stays zero.
		hi := lo + slices.IndexFunc(t.beside[lo:], func(v float64) bool { return math.Abs(v) <= precision*largest })
		if sweeps > 30*len(t.diagonal) {
			return false
		} else if hi == lo {
			lo++
		} else {
			t.sweep(lo, hi)
		}
	}
	return true
}

// sweep chases Wilkinson's shift up through the rows from hi to lo, which shrinks beside[lo].
func (t *tridiagonal) sweep(lo, hi int) {
	d, e := t.diagonal, t.beside
	g := (d[lo+1] - d[lo]) / (2 * e[lo])
	g = d[hi] - d[lo] + e[lo]/(g+math.Copysign(math.Hypot(g, 1), g))
	sin, cos, moved := 1.0, 1.0, 0.0
	for i := hi - 1; i >= lo; i-- {
		f, b := sin*e[i], cos*e[i]
		if e[i+1] = math.Hypot(f, g); e[i+1] == 0 { // the matrix has split in two
			d[i+1], e[hi] = d[i+1]-moved, 0
			return
		}
		sin, cos = f/e[i+1], g/e[i+1]
		g = d[i+1] - moved
		r := (d[i]-g)*sin + 2*cos*b
		moved = sin * r
		d[i+1], g = g+moved, cos*r-b

		upper, lower := t.basis[i], t.basis[i+1]
		kernel.Blend(t.spare, float32(sin), upper, float32(cos), lower)
		kernel.Blend(upper, float32(cos), upper, float32(-sin), lower)
		t.basis[i+1], t.spare = t.spare, lower
	}
	d[lo], e[lo], e[hi] = d[lo]-moved, g, 0
}
