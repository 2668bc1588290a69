package train

import (
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

func TestMuonStepsAlongTheGradientsSingularVectors(t *testing.T) {
	const filters, size = 6, 20
	random := rand.New(rand.NewPCG(1, 1))
	values, grad := make([]float32, filters*size), make([]float32, filters*size)
	gradient := mat.NewDense(filters, size, nil)
	for i := range grad {
		values[i], grad[i] = 1, float32(random.NormFloat64())*float32(1+2*(i/size))
		gradient.Set(i/size, i%size, float64(grad[i]))
	}
	newMuon(filters, size).follow(parallel.New(1), values, grad, make([]float32, len(grad)), 0.01, 1)
	step := mat.NewDense(filters, size, nil)
	for i, v := range values {
		step.Set(i/size, i%size, float64(1-v))
	}
	var svd mat.SVD
	var u, v, along mat.Dense
	svd.Factorize(gradient, mat.SVDThin)
	svd.UTo(&u)
	svd.VTo(&v)
	along.Product(u.T(), step, &v)
	even := 0.01 * muonPace * 4.472 // the step's length, shared among the six directions: √(120/6) each
	if spread := svd.Cond(); spread < 8 {
		t.Fatalf("the gradient's singular values differ only %v times", spread)
	}
	for i := range filters * filters {
		got := along.At(i/filters, i%filters) / even
		if diagonal := i/filters == i%filters; diagonal && (got < 0.6 || got > 1.4) || !diagonal && got*got > 1e-6 {
			t.Errorf("entry %d is %v times an even share", i, got)
		}
	}
}
