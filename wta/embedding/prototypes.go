package embedding

import (
	"context"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

const (
	// FewestKnown is the number of rows that prototypes take at least.
	FewestKnown = 10
	// A prototype is the mean of fewestMembers rows or more, so that it gives none of them away.
	usualMembers, fewestMembers = 16, 5
	mostPrototypes, mostLevels  = 32, 1 << 16
	// passed is the share of real samples that are not called unknown.
	passed = 0.95
)

// Prototypes lets units compete for the known rows, which must be in a random order and hold no copies.
// Their radii are set so that 95% of fresh rows lie within one. Those are rows that played no part in
// training: fresh ones are of the known kind, and pooled ones may be of any. Either may be too few to use.
func (e Env) Prototypes(ctx context.Context, known, fresh, pooled Matrix) (*graph.Prototypes, error) {
	const enough = 100 // rows for a threshold
	p, err := e.compete(ctx, known)
	if err != nil {
		return nil, err
	}
	var trusted []float32
	if fresh.Rows >= enough {
		trusted = e.novelties(p, fresh)
	} else if trusted, err = e.crossValidated(ctx, known); err != nil {
		return nil, err
	}
	threshold := quantile(trusted, passed)
	if pooled.Rows >= enough {
		// The pool is a fairer sample than picked or learned labels, but other classes in it must not open the gate.
		most := threshold + (threshold-quantile(trusted, 0.5))/3
		threshold = min(quantile(e.novelties(p, pooled), passed), most)
	}

	stored := &graph.Prototypes{Scale: p.scale, Shift: p.shift,
		Step: max(slices.Max(p.units.Data), -slices.Min(p.units.Data), 1e-6) / math.MaxInt8}
	for _, v := range p.units.Data {
		stored.Levels = append(stored.Levels, byte(int8(math.Round(float64(v/stored.Step)))))
	}
	for _, radius := range p.radii {
		stored.Radii = append(stored.Radii, max(radius*threshold, 1e-3))
	}
	return stored, nil
}

// prototypes are units among standardised rows.
type prototypes struct {
	Standard
	units Matrix
	radii []float32
}

// compete moves each unit to the mean of the rows that it wins, a few times over.
func (e Env) compete(ctx context.Context, rows Matrix) (prototypes, error) {
	p := prototypes{Standard: NewStandard(rows)}
	x := p.Apply(rows.Clone())
	p.units = x.Slice(0, max(min(x.Rows/usualMembers, mostPrototypes, mostLevels/x.Cols), 1))
	var members []Matrix
	for range 8 {
		nearest, err := linalg.Nearest(ctx, e.pool(), x, p.units, 1)
		if err != nil {
			return p, err
		}
		won := make([][]int, p.units.Rows)
		for row, list := range nearest {
			if len(list) == 0 {
				return p, linalg.ErrSingular
			}
			won[list[0].Row] = append(won[list[0].Row], row)
		}
		won = slices.DeleteFunc(won, func(rows []int) bool { return len(rows) < fewestMembers })
		p.units, members = linalg.New(len(won), x.Cols), nil
		for unit, rows := range won {
			members = append(members, x.Pick(rows))
			copy(p.units.Row(unit), members[unit].ColumnMeans())
		}
	}
	// The square of a radius is the geometric mean of the unit's own spread and the usual one. With its own
	// alone, wide units would take in much that is foreign.
	var usual float64
	spreads := make([]float64, len(members))
	for unit, m := range members {
		m.Centre()
		spreads[unit] = float64(kernel.Dot(m.Data, m.Data))/float64(m.Rows-1) + 1e-6
		usual += spreads[unit] / float64(len(members))
	}
	for _, spread := range spreads {
		p.radii = append(p.radii, float32(math.Pow(spread*usual, 0.25)))
	}
	return p, nil
}

// novelties returns each row's least distance from a unit, in that unit's radii.
func (e Env) novelties(p prototypes, rows Matrix) []float32 {
	x := p.Apply(rows.Clone())
	products, scores := linalg.Product(e.pool(), x.Plain(), p.units.T()), make([]float32, x.Rows)
	for i := range scores {
		length, squares := kernel.Dot(x.Row(i), x.Row(i)), products.Row(i)
		for unit, radius := range p.radii {
			squares[unit] = (length - 2*squares[unit] + kernel.Dot(p.units.Row(unit), p.units.Row(unit))) /
				(radius * radius)
		}
		scores[i] = float32(math.Sqrt(float64(max(slices.Min(squares), 0))))
	}
	return scores
}

// crossValidated returns the novelty of each row among prototypes that were made without it.
func (e Env) crossValidated(ctx context.Context, rows Matrix) (scores []float32, err error) {
	const folds = 5
	for fold := range folds {
		lo, hi := fold*rows.Rows/folds, (fold+1)*rows.Rows/folds
		p, err := e.compete(ctx, rows.Pick(slices.Delete(linalg.Indices(rows.Rows), lo, hi)))
		if err != nil {
			return nil, err
		}
		scores = append(scores, e.novelties(p, rows.Slice(lo, hi))...)
	}
	return scores, nil
}

// quantile returns the value that a further one stays within with at least that probability, or else the largest.
func quantile(values []float32, probability float64) float32 {
	rank := int(math.Ceil(probability * float64(len(values)+1)))
	return slices.Sorted(slices.Values(values))[min(rank, len(values))-1]
}
