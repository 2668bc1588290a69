package linalg

import (
	"cmp"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// Eigen returns a symmetric matrix's eigenvalues, largest first, and a row for each one's vector.
func Eigen(symmetric Matrix) ([]float64, Matrix, error) {
	if slices.ContainsFunc(symmetric.Data, func(v float32) bool { return v-v != 0 }) {
		return nil, Matrix{}, ErrSingular
	}
	d, t := symmetric.Rows, tridiagonalise(symmetric.Clone())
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

// tridiagonal is a symmetric matrix in a basis that leaves it three diagonals.
type tridiagonal struct {
	diagonal, beside []float64
	basis            [][]float32
	spare            []float32
}

// tridiagonalise works by Householder's reflections, and overwrites m.
func tridiagonalise(m Matrix) tridiagonal {
	d, basis := m.Rows, New(m.Rows, m.Rows)
	t := tridiagonal{make([]float64, d), make([]float64, d), slices.Collect(slices.Chunk(basis.Data, d)),
		make([]float32, d)}
	for i, row := range t.basis {
		row[i] = 1
	}
	for k := range d {
		t.diagonal[k] = float64(m.Row(k)[k])
		normal := m.Row(k)[k+1:]
		if t.beside[k] = toNormal(normal); t.beside[k] == 0 {
			continue
		}
		rest, turned, w := m.View().From(k+1, k+1), basis.View().From(k+1, 0), t.spare[:len(normal)]
		combine(w, normal, rest)
		kernel.Blend(w, 1, w, -kernel.Dot(normal, w)/2, normal)
		subtractOuter(rest, normal, w)
		subtractOuter(rest, w, normal)
		combine(t.spare, normal, turned)
		subtractOuter(turned, normal, t.spare)
	}
	return t
}

// toNormal turns x into the v for which 1 − v·vᵀ takes x to the first axis, and returns where it lands.
func toNormal(x []float32) float64 {
	var squares float64
	for _, v := range x {
		squares += float64(v) * float64(v)
	}
	if squares == 0 {
		return 0
	}
	first := float64(x[0])
	length := math.Copysign(math.Sqrt(squares), first)
	scale := 1 / math.Sqrt(length*(length+first))
	for i, v := range x {
		x[i] = float32(scale * float64(v))
	}
	x[0] = float32(scale * (first + length))
	return -length
}

// combine sets sum to the weighted sum of some rows.
func combine(sum, weights []float32, rows kernel.Matrix) {
	clear(sum)
	for i, weight := range weights {
		kernel.Blend(sum, 1, sum, weight, rows.From(i, 0).Data)
	}
}

func subtractOuter(m kernel.Matrix, column, row []float32) {
	for i, v := range column {
		own := m.From(i, 0).Data[:len(row)]
		kernel.Blend(own, 1, own, -v, row)
	}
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
