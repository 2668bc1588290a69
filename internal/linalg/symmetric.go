package linalg

import (
	"errors"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// ErrSingular is returned for a covariance of values that are all alike, or not finite.
var ErrSingular = errors.New("the values are all alike, or not finite")

// Whiten factors a symmetric matrix as L·Lᵀ, with floor times its mean eigenvalue
// added to each eigenvalue, and returns L⁻¹. Only the lower triangle is read.
func Whiten(symmetric Matrix, floor float64) (Matrix, error) {
	values := make([]float64, len(symmetric.Data))
	for i := range symmetric.Rows {
		for j, v := range symmetric.Row(i)[:i+1] {
			values[i*symmetric.Cols+j] = float64(v)
		}
	}
	_, inverse, err := Cholesky(values, symmetric.Rows, floor)
	return inverse, err
}

// Cholesky is [Whiten] for the lower triangle of d×d values, which it overwrites. It returns L too.
func Cholesky(values []float64, d int, floor float64) (factor, inverse Matrix, err error) {
	trace := 0.0
	for i := range d {
		trace += values[i*d+i]
	}
	for i := range d {
		values[i*d+i] += floor * trace / float64(d)
	}
	if _, ok := lapack64.Potrf(blas64.Symmetric{N: d, Stride: d, Uplo: blas.Lower, Data: values}); !ok {
		return factor, inverse, ErrSingular
	}
	factor = narrowed(values, d)
	return factor, invertLower(factor), nil
}

// invertLower works down the rows, each of which follows from those above it.
func invertLower(lower Matrix) Matrix {
	inverse := New(lower.Rows, lower.Rows)
	for i := range lower.Rows {
		row, weights := inverse.Row(i), lower.Row(i)
		for j, weight := range weights[:i] {
			kernel.Blend(row[:j+1], 1, row, -weight, inverse.Row(j))
		}
		row[i] = 1
		kernel.Scale(row, 1/weights[i], row)
	}
	return inverse
}

func narrowed(values []float64, cols int) Matrix {
	m := New(len(values)/cols, cols)
	for i, v := range values {
		m.Data[i] = float32(v)
	}
	return m
}

// Clone returns a copy.
func (m Matrix) Clone() Matrix {
	c := New(m.Rows, m.Cols)
	copy(c.Data, m.Data)
	return c
}

// AddToRows adds the same values to every row.
func (m Matrix) AddToRows(values []float32) {
	kernel.Accumulate(m.Size(), m.View(), kernel.Row(values))
}
