package wta

import (
	"context"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

func init() { rules["autoencoder"] = Autoencoder{} }

// Autoencoder learns filters that encode a whitened patch and rebuild it from
// the code, with the least squared error. The code is a layer of rectified
// units, of which few are active; the decoder shares their weights.
type Autoencoder struct{}

// Learn implements Rule.
func (Autoencoder) Learn(ctx context.Context, t *Task) error {
	var codes, residuals, blame, throughEncoder Matrix
	units := newHomeostasis(t.Filters)
	return descent{length: 1, pull: func(batch, towards Matrix) {
		t.respond(&codes, batch)
		units.adapt(codes)
		kernel.Add(codes.Size(), codes.View(), codes.View(), kernel.Row(units.bias), positive)
		t.residual(&residuals, batch, codes)
		linalg.Multiply(t.pool, towards, codes.T(), residuals.Plain())

		t.respond(&blame, residuals)
		kernel.ClampGrad(blame.Size(), blame.View(), blame.View(), codes.View(), positive)
		linalg.Multiply(t.pool, throughEncoder.Scratch(towards.Rows, towards.Cols), blame.T(), batch.Plain())
		kernel.Accumulate(towards.Size(), towards.View(), throughEncoder.View())
		units.decay(towards, t.Filters, batch.Rows)
	}}.onWhitened(ctx, t)
}
