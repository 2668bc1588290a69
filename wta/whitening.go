package wta

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"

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
	w := &whitening{brightness: t.First && patches.Cols > t.Channels, pool: t.pool}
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
func (w *whitening) fit(patches Matrix, floor float64, ranks cluster.Group) error {
	d := patches.Cols
	w.factor, w.inverse = linalg.New(d, d), linalg.New(d, d)
	covariance, trace := blas64.Symmetric{N: d, Stride: d, Uplo: blas.Lower, Data: make([]float64, d*d)}, 0.0
	const lot = 1024 // as in playRows
	for n, last := ranks.Share(kernel.CeilDiv(patches.Rows, lot)); n < last; n++ {
		rows := patches.Slice(n*lot, min((n+1)*lot, patches.Rows))
		linalg.Multiply(w.pool, w.factor, rows.T(), rows.Plain())
		for i := range d {
			for j, sum := range w.factor.Row(i)[:i+1] {
				covariance.Data[i*d+j] += float64(sum)
			}
		}
	}
	ranks.Sum64(covariance.Data)
	floats.Scale(1/float64(patches.Rows), covariance.Data)
	for i := range d {
		trace += covariance.Data[i*d+i]
	}
	for i := range d {
		covariance.Data[i*d+i] += floor * trace / float64(d)
	}
	lower, ok := lapack64.Potrf(covariance)
	if !ok {
		return errors.New("the patches that it receives are all alike, or not finite")
	}
	for i, v := range lower.Data {
		w.factor.Data[i] = float32(v)
	}
	lapack64.Trtri(lower) // cannot fail: a Cholesky factor's diagonal is positive
	for i, v := range lower.Data {
		w.inverse.Data[i] = float32(v)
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
