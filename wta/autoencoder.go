package wta

import (
	"context"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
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
		kernel.Add(codes.size(), codes.view(), codes.view(), kernel.Row(units.bias), positive)
		t.residual(&residuals, batch, codes)
		multiply(t.pool, towards, codes.transposed(), residuals.plain())

		t.respond(&blame, residuals)
		kernel.ClampGrad(blame.size(), blame.view(), blame.view(), codes.view(), positive)
		multiply(t.pool, throughEncoder.scratch(towards.Rows, towards.Cols), blame.transposed(), batch.plain())
		kernel.Accumulate(towards.size(), towards.view(), throughEncoder.view())
		units.decay(towards, t.Filters, batch.Rows)
	}}.onWhitened(ctx, t)
}
