package embedding

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// Linear is a dense layer: a row of weights and a bias for each output.
type Linear struct {
	Weights Matrix
	Bias    []float32
}

// Apply returns the outputs for rows of inputs.
func (e Env) Apply(l Linear, x Matrix) Matrix {
	y := linalg.Product(e.pool(), x.Plain(), l.Weights.T())
	y.AddToRows(l.Bias)
	return y
}

// Compose returns the one layer that does what two do in turn.
func (e Env) Compose(first, second Linear) Linear {
	return Linear{linalg.Product(e.pool(), second.Weights.Plain(), first.Weights.Plain()),
		e.Apply(second, Matrix{Rows: 1, Cols: len(first.Bias), Data: first.Bias}).Data}
}

// Standard gives each feature zero mean and unit variance, and a row about unit length.
type Standard struct{ scale, shift []float32 }

// NewStandard measures the features of some samples.
func NewStandard(x Matrix) Standard {
	var moments linalg.Moments
	moments.Add(x)
	s, typical := Standard{kernel.Alloc[float32](x.Cols), kernel.Alloc[float32](x.Cols)}, 1e-30
	for c := range x.Cols {
		_, variance := moments.Of(c)
		typical += variance / float64(x.Cols)
	}
	for c := range x.Cols {
		// The floor keeps a feature that hardly varies from being blown up.
		mean, variance := moments.Of(c)
		scale := 1 / math.Sqrt((variance+0.01*typical)*float64(x.Cols))
		s.scale[c], s.shift[c] = float32(scale), float32(-mean*scale)
	}
	return s
}

// Apply changes x, and returns it.
func (s Standard) Apply(x Matrix) Matrix {
	kernel.Affine(x.Size(), x.View(), x.View(), kernel.Row(s.scale), kernel.Row(s.shift), kernel.Unbounded)
	return x
}

// The bounds on a projection's size. The second keeps it within 4.5 MB.
const mostDirections, mostWeights = 384, 1_120_000

// Project finds the directions in which samples differ most from each other, for
// how much each differs from a changed view of itself. The views go through the samples from the first, in part
// or several times, and both are overwritten. With no rows of views, those are the principal directions.
// A floor, as a share of the mean variance, is added to the differences in every direction.
func (e Env) Project(plain, views Matrix, floor float64, seed uint64) (Linear, error) {
	// With as many directions as samples, every sample would be equally far from all others.
	pool, standard := e.pool(), NewStandard(plain)
	kept := min(mostDirections, max(mostWeights/plain.Cols, 2), max(plain.Rows/3, 16))
	basis, err := e.principal(standard.Apply(plain), min(kept+mostDirections, plain.Cols, max(plain.Rows, 2)), seed)
	if err != nil {
		return Linear{}, err
	}
	reduced := linalg.Product(pool, plain.Plain(), basis.T())
	// Noise is what a change does to a sample, and a little in every direction.
	noise := linalg.New(basis.Rows, basis.Rows)
	if views.Rows > 0 {
		moved := linalg.Product(pool, standard.Apply(views).Plain(), basis.T())
		for round := range slices.Chunk(moved.Data, len(reduced.Data)) {
			kernel.Blend(round, 1, round, -1, reduced.Data)
		}
		linalg.Multiply(pool, noise, moved.T(), moved.Plain())
		kernel.Scale(noise.Data, 0.5/float32(views.Rows), noise.Data)
	}
	// The fewer the samples, the less their differences can be believed.
	floor *= float64(kernel.Dot(reduced.Data, reduced.Data)) / float64(len(reduced.Data)) *
		(1 + 3*float64(basis.Rows)/float64(cmp.Or(views.Rows, plain.Rows)))
	for i := range noise.Rows {
		noise.Row(i)[i] += float32(floor)
	}
	whitening, err := linalg.Whiten(noise, 0)
	if err != nil {
		return Linear{}, err
	}
	reduced = linalg.Product(pool, reduced.Plain(), whitening.T())
	sums, directions, err := linalg.Eigen(linalg.Product(pool, reduced.T(), reduced.Plain()))
	if err != nil {
		return Linear{}, err
	}
	directions = directions.Slice(0, min(kept, directions.Rows))
	for i := range directions.Rows {
		// A direction counts for how far its variance stands above the noise, which is 1.
		variance := max(sums[i]/float64(plain.Rows), 1e-6)
		weight := max(variance-1, 0.05*variance) / (variance + 0.5) / math.Sqrt(variance)
		kernel.Scale(directions.Row(i), float32(weight), directions.Row(i))
	}
	weights := linalg.Product(pool, linalg.Product(pool, directions.Plain(), whitening.Plain()).Plain(), basis.Plain())
	bias := linalg.Product(pool, Matrix{Rows: 1, Cols: plain.Cols, Data: standard.shift}.Plain(), weights.T()).Data
	weights.ScaleColumns(standard.scale)
	return Linear{weights, bias}, nil
}

// principal returns orthonormal rows that about span the n principal directions of centred samples.
func (e Env) principal(x Matrix, n int, seed uint64) (Matrix, error) {
	pool, random := e.pool(), rand.New(rand.NewPCG(seed, 0x9ca))
	basis := linalg.New(n, x.Cols)
	for i := range basis.Data {
		basis.Data[i] = random.Float32() - 0.5
	}
	basis = linalg.Product(pool, linalg.Product(pool, basis.Plain(), x.T()).Plain(), x.Plain())
	// In float32, making rows orthonormal takes a rough pass and a fine one.
	for _, floor := range []float64{1e-4, 1e-5} {
		inverse, err := linalg.Whiten(linalg.Product(pool, basis.Plain(), basis.T()), floor)
		if err != nil {
			return Matrix{}, fmt.Errorf("the samples' features: %w", err)
		}
		basis = linalg.Product(pool, inverse.Plain(), basis.Plain())
	}
	return basis, nil
}
