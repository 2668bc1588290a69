package wta

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// maxWhitened bounds the values in a patch: whitening takes their number cubed.
const maxWhitened = 8192

// whitening maps patches to a space where their covariance is the identity.
//
// It uses the Cholesky factor L of the covariance: z = L⁻¹x. That differs from
// ZCA by a rotation, which a contest cannot notice, and is far cheaper to find.
type whitening struct {
	factor, inverse Matrix
	// brightness is set where each patch's own mean is removed first.
	brightness bool
	pool       *parallel.Pool
}

// whitenedPatches returns a sample of the task's patches, whitened.
func (t *Task) whitenedPatches(ctx context.Context) (Matrix, *whitening, error) {
	if t.Filters.Cols > maxWhitened {
		return Matrix{}, nil,
			fmt.Errorf("its filters have %d weights, and whitening takes at most %d: pool before it, or leave it "+
				"out of the layers", t.Filters.Cols, maxWhitened)
	}
	patches, err := t.Patches(ctx, t.enoughPatches())
	if err != nil {
		return Matrix{}, nil, err
	}
	// The floor keeps directions of tiny variance, mostly noise, from being blown up.
	floor := 1.0
	if t.First {
		floor = 0.1
	}
	floor = cmp.Or(t.floor, floor)
	w := &whitening{brightness: t.First && !t.keepMean && patches.Cols > t.Channels, pool: t.pool}
	if w.brightness {
		patches.RemoveRowMeans()
	}
	patches.Centre()
	if err := w.fit(patches, floor, t.ranks); err != nil {
		return Matrix{}, nil, err
	}
	w.transform(patches, w.inverse.T())
	return patches, w, nil
}

// fit factors the covariance of centred patches, with floor times the mean
// eigenvalue added to each eigenvalue.
func (w *whitening) fit(patches Matrix, floor float64, ranks cluster.Group) (err error) {
	d := patches.Cols
	sums, covariance := linalg.New(d, d), make([]float64, d*d)
	const lot = 1024 // as in playRows
	for n, last := ranks.Share(kernel.CeilDiv(patches.Rows, lot)); n < last; n++ {
		rows := patches.Slice(n*lot, min((n+1)*lot, patches.Rows))
		linalg.Multiply(w.pool, sums, rows.T(), rows.Plain())
		for i := range d {
			for j, sum := range sums.Row(i)[:i+1] {
				covariance[i*d+j] += float64(sum)
			}
		}
	}
	ranks.Sum64(covariance)
	floats.Scale(1/float64(patches.Rows), covariance)
	if w.factor, w.inverse, err = linalg.Cholesky(covariance, d, floor); err != nil {
		return fmt.Errorf("its patches: %w", err)
	}
	return nil
}

// transform multiplies each row of m by a square matrix, in place.
func (w *whitening) transform(m Matrix, by linalg.Factor) {
	result := linalg.New(min(m.Rows, 2048), m.Cols)
	for lo := 0; lo < m.Rows; lo += result.Rows {
		rows := m.Slice(lo, min(lo+result.Rows, m.Rows))
		linalg.Multiply(w.pool, result.Slice(0, rows.Rows), rows.Plain(), by)
		copy(rows.Data, result.Data)
	}
}

// fold turns filters for whitened patches into filters that respond the same,
// but for a constant, to the patches themselves.
func (w *whitening) fold(filters Matrix) {
	w.transform(filters, w.inverse.Plain())
	if w.brightness {
		filters.RemoveRowMeans()
	}
}

// unfold undoes fold.
func (w *whitening) unfold(filters Matrix) { w.transform(filters, w.factor.Plain()) }
