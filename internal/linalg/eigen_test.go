package linalg

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/wtaonnx/wtaonnx/internal/parallel"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func TestEigenAgreesWithGonum(t *testing.T) {
	pool, random := parallel.New(1), rand.New(rand.NewPCG(1, 1))
	// Fewer samples than columns give equal eigenvalues, and decay gives tiny ones.
	for _, c := range []struct {
		d, samples int
		decay      float64
	}{{1, 1, 1}, {2, 5, 1}, {9, 3, 0}, {40, 5, 1}, {150, 300, 1}, {150, 300, 0.9}} {
		x, wide := New(c.samples, c.d), mat.NewSymDense(c.d, nil)
		for i := range x.Data {
			x.Data[i] = float32(random.NormFloat64() * math.Pow(c.decay, float64(i%c.d)))
		}
		symmetric, identity := Product(pool, x.T(), x.Plain()), New(c.d, c.d)
		for i, v := range symmetric.Data {
			wide.SetSym(i/c.d, i%c.d, float64(v))
		}
		var reference mat.EigenSym
		values, vectors, err := Eigen(symmetric)
		if !reference.Factorize(wide, false) || err != nil {
			t.Fatal(c, err)
		}
		scaled := vectors.Clone()
		for i, want := range reference.Values(nil) {
			row := c.d - 1 - i
			if identity.Row(i)[i] = 1; math.Abs(values[row]-want) > 1e-6*values[0] {
				t.Errorf("%v: value %d is %v, want %v", c, row, values[row], want)
			}
			for j := range c.d {
				scaled.Row(row)[j] *= float32(want)
			}
		}
		if err := testenv.Close(Product(pool, vectors.T(), scaled.Plain()).Data, symmetric.Data, 1e-5); err != nil {
			t.Errorf("%v: the vectors do not give the matrix back: %v", c, err)
		}
		if err := testenv.Close(Product(pool, vectors.T(), vectors.Plain()).Data, identity.Data, 1e-5); err != nil {
			t.Errorf("%v: the vectors are not orthonormal: %v", c, err)
		}
	}
}
