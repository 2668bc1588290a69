package kernel

import (
	"math"

	"gonum.org/v1/gonum/blas/blas32"
)

// Dot returns the inner product of x and the start of y.
func Dot(x, y []float32) float32 { return blas32.Implementation().Sdot(len(x), x, 1, y, 1) }

// Normalize scales each row of n floats to the given L2 norm. Rows of zeros stay.
func Normalize(rows []float32, n int, norm float32) {
	for ; len(rows) > 0; rows = rows[n:] {
		if squares := Dot(rows[:n], rows); squares > 0 {
			Scale(rows[:n], norm/float32(math.Sqrt(float64(squares))), rows)
		}
	}
}
