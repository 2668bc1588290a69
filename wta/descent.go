package wta

import (
	"cmp"
	"context"
	"math"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// descent is the minibatch loop of the rules that follow a gradient.
//
// A step moves each filter by about the same share of its length, the rate,
// whatever the size of its gradient. So one rate suits all data, and a filter
// that seldom responds learns as fast as the others.
type descent struct {
	// length is that of the filters at the start.
	length float32
	// pull sets each row of towards to the way that its filter should move.
	pull func(batch, towards Matrix)
}

// descentBatch is the number of patches in a step.
const descentBatch = 512

// onWhitened runs the descent on whitened patches whose values have a mean
// square of one, and folds the whitening into the filters.
func (d descent) onWhitened(ctx context.Context, t *Task) error {
	patches, whitening, err := t.whitenedPatches(ctx)
	if err != nil {
		return err
	}
	if t.Refine {
		whitening.unfold(t.Filters)
	}
	sample := patches.Slice(0, min(patches.Rows, 16*descentBatch))
	kernel.Scale(patches.Data, float32(1/rootMeanSquare(sample.Data)), patches.Data)
	if err := d.run(ctx, t, patches); err != nil {
		return err
	}
	whitening.fold(t.Filters)
	return nil
}

func (d descent) run(ctx context.Context, t *Task, patches Matrix) error {
	const mostSteps = 1000
	const usualRate, refiningRate = 0.2, 0.02
	filters, fullRate := t.Filters, cmp.Or(t.Rate, usualRate)
	if t.Refine {
		fullRate = cmp.Or(t.Rate, refiningRate)
	} else {
		t.startNear(patches)
	}
	kernel.Normalize(filters.Data, filters.Cols, d.length)

	steps, size := cmp.Or(t.Steps, mostSteps), min(descentBatch, patches.Rows)
	towards, squares := linalg.New(filters.Rows, filters.Cols), make([]float64, filters.Rows)
	progress := newDrift(filters)
	for step := range steps {
		lo := t.Random.IntN(patches.Rows - size + 1)
		d.pull(patches.Slice(lo, lo+size), towards)
		// However the run ends, it ends with small steps.
		rate := fullRate * min(progress.scale, 2*float64(steps-step)/float64(steps))
		t.pool.Split(filters.Rows, func(_, lo, hi int) {
			for f := lo; f < hi; f++ {
				filter, way := filters.Row(f), towards.Row(f)
				squares[f] += (float64(kernel.Dot(way, way)) - squares[f]) / float64(min(step+1, 10))
				if squares[f] > 1e-20 {
					kernel.Blend(filter, 1, filter,
						float32(rate*math.Sqrt(float64(kernel.Dot(filter, filter))/squares[f])), way)
				}
			}
		})
		if err := t.Step(ctx, steps); err != nil {
			return err
		}
		if t.Steps == 0 && (step+1)%driftSteps == 0 && progress.settled(filters) {
			break
		}
	}
	return nil
}

// startNear starts each filter from a patch, with noise to tell equal ones apart.
func (t *Task) startNear(patches Matrix) {
	for f := range t.Filters.Rows {
		copy(t.Filters.Row(f), patches.Row(t.Random.IntN(patches.Rows)))
	}
	t.Filters.Normalize()
	for i := range t.Filters.Data {
		t.Filters.Data[i] += float32(0.2 * t.Random.NormFloat64() / math.Sqrt(float64(t.Filters.Cols)))
	}
}

// driftSteps is the number of steps between two looks at the filters.
const driftSteps = 25

// drift tells learning from jitter. Filters that are learning keep their
// course from one look to the next; those that have arrived turn back.
type drift struct {
	// scale is the share of the rate that is still of use.
	scale                 float64
	now, before, lastMove Matrix
}

func newDrift(filters Matrix) *drift {
	like := func() Matrix { return linalg.New(filters.Rows, filters.Cols) }
	d := &drift{1, like(), like(), like()}
	copy(d.before.Data, filters.Data)
	d.before.Normalize()
	return d
}

// settled halves the scale if the filters have turned back, and reports
// whether it is now too small to matter.
func (d *drift) settled(filters Matrix) bool {
	const smallest = 1. / 16
	copy(d.now.Data, filters.Data)
	d.now.Normalize()
	move := d.before
	kernel.Blend(move.Data, 1, d.now.Data, -1, d.before.Data)
	if kernel.Dot(move.Data, d.lastMove.Data) < 0 {
		d.scale /= 2
		clear(move.Data) // moves at different rates are not compared
	}
	d.now, d.before, d.lastMove = d.lastMove, d.now, move
	return d.scale < smallest
}

// respond sets dst to each filter's response to each patch, a row for a patch.
func (t *Task) respond(dst *Matrix, patches Matrix) {
	linalg.Multiply(t.pool, dst.Scratch(patches.Rows, t.Filters.Rows), patches.Plain(), t.Filters.T())
}

// residual sets dst to what is left of the patches after the filters, weighted
// by the codes, are taken from them.
func (t *Task) residual(dst *Matrix, patches, codes Matrix) {
	linalg.Multiply(t.pool, dst.Scratch(patches.Rows, patches.Cols), codes.Plain(), t.Filters.Plain())
	kernel.Blend(dst.Data, 1, patches.Data, -1, dst.Data)
}

// positive is the range of a rectified unit.
var positive = kernel.Range{High: kernel.Unbounded.High}
