package wta

import (
	"context"
	"math"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

func init() { rules["sparse"] = Sparse{} }

// Sparse is sparse coding (Olshausen and Field, 1996). It explains each
// whitened patch as a sum of few filters, then moves those filters towards what
// is left unexplained. Their weights in the sum are never negative, like the
// rectified responses that will stand in for them.
type Sparse struct{}

// Learn implements Rule.
func (Sparse) Learn(ctx context.Context, t *Task) error {
	var residuals Matrix
	coder := lasso{Task: t}
	return descent{length: 1, pull: func(batch, towards Matrix) {
		t.Filters.Normalize()
		codes := coder.encode(batch)
		t.residual(&residuals, batch, codes)
		linalg.Multiply(t.pool, towards, codes.T(), residuals.Plain())
	}}.onWhitened(ctx, t)
}

// lasso finds the codes c ≥ 0 that minimise ½‖x − c·W‖² + lassoPenalty·Σc for
// each patch x, by accelerated projected gradient descent (FISTA).
type lasso struct {
	*Task
	codes, previous, ahead, residuals, slope Matrix
	// steepest tracks the top eigenvector of WᵀW, which changes slowly.
	steepest, image Matrix
}

const (
	lassoPenalty = 1.5
	lassoRounds  = 12
)

func (l *lasso) encode(batch Matrix) Matrix {
	step := 1 / l.curvature()
	for _, m := range []*Matrix{&l.codes, &l.previous, &l.ahead} {
		clear(m.Scratch(batch.Rows, l.Filters.Rows).Data)
	}
	shrink := kernel.Alloc[float32](l.Filters.Rows)
	for f := range shrink {
		shrink[f] = -step * lassoPenalty
	}
	residuals := batch
	for round := range lassoRounds {
		if round > 0 {
			momentum := float32(round-1) / float32(round+2)
			kernel.Blend(l.ahead.Data, 1+momentum, l.codes.Data, -momentum, l.previous.Data)
			l.residual(&l.residuals, batch, l.ahead)
			residuals = l.residuals
		}
		l.respond(&l.slope, residuals)
		l.codes, l.previous = l.previous, l.codes
		kernel.Blend(l.codes.Data, 1, l.ahead.Data, step, l.slope.Data)
		kernel.Add(l.codes.Size(), l.codes.View(), l.codes.View(), kernel.Row(shrink), positive)
	}
	return l.codes
}

// curvature estimates the largest eigenvalue of WᵀW by power iteration, with a
// margin: a step longer than its inverse can diverge.
func (l *lasso) curvature() float32 {
	rounds := 2
	if l.steepest.Data == nil {
		rounds = 20
		for i := range l.steepest.Scratch(1, l.Filters.Cols).Data {
			l.steepest.Data[i] = float32(l.Random.NormFloat64())
		}
	}
	for range rounds {
		l.steepest.Normalize()
		l.respond(&l.image, l.steepest)
		linalg.Multiply(l.pool, l.steepest, l.image.Plain(), l.Filters.Plain())
	}
	return 1.1 * float32(math.Sqrt(float64(kernel.Dot(l.steepest.Data, l.steepest.Data))))
}
