package wta

import (
	"context"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

func init() { rules["rbm"] = RBM{} }

// RBM is a restricted Boltzmann machine on whitened patches, with Gaussian
// visible units of unit variance and binary hidden ones, of which few are on.
// It learns by one step of contrastive divergence, taking the visible units at
// their mean.
type RBM struct{}

// Learn implements Rule.
func (RBM) Learn(ctx context.Context, t *Task) error {
	var hidden, dream, unlearn Matrix
	units := newHomeostasis(t.Filters)
	// toChances turns responses into each hidden unit's probability of being on.
	toChances := func(m Matrix) {
		kernel.Accumulate(m.Size(), m.View(), kernel.Row(units.bias))
		kernel.Sigmoid().Apply(m.Data, m.Data)
	}
	return descent{length: 2, pull: func(batch, towards Matrix) {
		t.respond(&hidden, batch)
		units.adapt(hidden)
		toChances(hidden)
		linalg.Multiply(t.pool, towards, hidden.T(), batch.Plain())

		for i, chance := range hidden.Data {
			hidden.Data[i] = 0
			if t.Random.Float32() < chance {
				hidden.Data[i] = 1
			}
		}
		linalg.Multiply(t.pool, dream.Scratch(batch.Rows, batch.Cols), hidden.Plain(), t.Filters.Plain())
		t.respond(&hidden, dream)
		toChances(hidden)
		linalg.Multiply(t.pool, unlearn.Scratch(towards.Rows, towards.Cols), hidden.T(), dream.Plain())
		kernel.Blend(towards.Data, 1, towards.Data, -1, unlearn.Data)
		units.decay(towards, t.Filters, batch.Rows)
	}}.onWhitened(ctx, t)
}
