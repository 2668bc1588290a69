package wta

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

func init() { rules["softhebb"] = SoftHebb{} }

// SoftHebb is the soft winner-take-all of Journé et al. (2023), "Hebbian Deep
// Learning Without Feedback". With u the responses to a patch x, and y their
// softmax, negated for all but the winner, a filter w moves by y·(x − u·w).
//
// Each channel is standardised first, and that is folded into the result.
// Unlike in the paper, where long filters shrink to unit length at a rate that
// falls as they do, filters have unit length throughout.
type SoftHebb struct{}

// Learn implements Rule.
func (SoftHebb) Learn(ctx context.Context, t *Task) error {
	patches, err := t.Patches(ctx, t.enoughPatches())
	if err != nil {
		return err
	}
	deviation, inverse, err := standardise(patches.Reshaped(t.Channels))
	if err != nil {
		return err
	}
	if t.Refine {
		t.Filters.Reshaped(t.Channels).ScaleColumns(deviation)
	}
	// Softer than this, most filters flee the data; much harder, none is pushed
	// away. Small patches give small responses, and so need more.
	sharpness := float32(max(5, 40/math.Sqrt(float64(patches.Cols))))
	var activity Matrix
	err = descent{length: 1, pull: func(batch, towards Matrix) {
		t.Filters.Normalize()
		t.respond(&activity, batch)
		t.pool.Split(batch.Rows, func(_, lo, hi int) {
			for i := lo; i < hi; i++ {
				signedSoftmax(activity.Row(i), sharpness)
			}
		})
		linalg.Multiply(t.pool, towards, activity.T(), batch.Plain())
		for f := range towards.Rows {
			// Σ y·u is w·Σ y·x.
			way, filter := towards.Row(f), t.Filters.Row(f)
			kernel.Blend(way, 1, way, -kernel.Dot(way, filter), filter)
		}
	}}.run(ctx, t, patches)
	t.Filters.Reshaped(t.Channels).ScaleColumns(inverse)
	return err
}

// signedSoftmax replaces responses by their softmax, negated for the losers.
func signedSoftmax(responses []float32, sharpness float32) {
	best, winner, sum := responses[0], 0, float32(0)
	for f, u := range responses {
		if u > best {
			best, winner = u, f
		}
	}
	for f, u := range responses {
		// The floor keeps clear of subnormal numbers, which are slow to multiply.
		responses[f] = float32(math.Exp(float64(max(sharpness*(u-best), -30))))
		sum += responses[f]
	}
	kernel.Scale(responses, -1/sum, responses)
	responses[winner] = -responses[winner]
}

// standardise gives each column zero mean and unit variance, and returns the
// deviations that they had, and their inverses.
func standardise(m Matrix) (deviation, inverse []float32, err error) {
	const block = 4096 // few enough rows to sum in float32
	var sums linalg.Moments
	for lo := 0; lo < m.Rows; lo += block {
		sums.Add(m.Slice(lo, min(lo+block, m.Rows)))
	}
	deviation = make([]float32, m.Cols)
	inverse, shift := slices.Clone(deviation), slices.Clone(deviation)
	for c := range deviation {
		mean, variance := sums.Of(c)
		shift[c], deviation[c] = float32(-mean), float32(math.Sqrt(variance))
	}
	// The floor keeps a channel that barely varies from being blown up.
	floor := float32(rootMeanSquare(deviation) / 10)
	if !(floor > 0 && floor <= math.MaxFloat32) {
		return nil, nil, errors.New("the patches that it receives are all alike, or not finite")
	}
	for c := range deviation {
		deviation[c] = max(deviation[c], floor)
		inverse[c] = 1 / deviation[c]
		shift[c] *= inverse[c]
	}
	kernel.Affine(m.Size(), m.View(), m.View(), kernel.Row(inverse), kernel.Row(shift), kernel.Unbounded)
	return deviation, inverse, nil
}
