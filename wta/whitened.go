package wta

import (
	"cmp"
	"context"
	"math"
)

func init() { rules["whitened"], rules["patches"] = Whitened{}, Whitened{Drawn: true} }

// Whitened is winner-take-all on whitened patches, the default rule. Filters
// start from patches, and start again from another whenever they stop winning.
// The whitening is folded into the result.
type Whitened struct {
	// BothSigns lets the largest absolute response win, for layers that use both signs.
	BothSigns bool
	// Passes is the most passes over the patches: 40 by default.
	Passes int
	// Drawn leaves the filters as the patches that they start from. It is the control for competition.
	Drawn bool
}

// Learn implements Rule.
func (w Whitened) Learn(ctx context.Context, t *Task) error {
	const settled = 1.002 // growth of the winning responses in a pass
	patches, whitening, err := t.whitenedPatches(ctx)
	if err != nil {
		return err
	}
	restart := func(filter int) {
		row := t.Filters.Slice(filter, filter+1)
		copy(row.Data, patches.Row(t.Random.IntN(patches.Rows)))
		row.Normalize()
		// A little noise tells apart filters that start from equal patches.
		for i := range row.Data {
			row.Data[i] += float32(0.05 * t.Random.NormFloat64() / math.Sqrt(float64(row.Cols)))
		}
		row.Normalize()
	}
	share := cmp.Or(t.Rate, 1)
	if t.Refine {
		whitening.unfold(t.Filters)
		t.Filters.Normalize()
		share = cmp.Or(t.Rate, 0.05)
	}
	for f := 0; f < t.Filters.Rows && !t.Refine; f++ {
		restart(f)
	}

	if w.Drawn {
		whitening.fold(t.Filters)
		return nil
	}
	c := newContest(t.Filters, t.pool, t.ranks)
	if w.BothSigns {
		c.admitNegatives()
	}
	batches := max(1, patches.Rows/max(4096, 24*t.Filters.Rows))
	steps, wins := cmp.Or(t.Steps, cmp.Or(w.Passes, 40)*batches), make([]int, t.Filters.Rows)
	var score, lastScore float64
	for step := range steps {
		batch, pass := step%batches, step/batches
		c.playRows(patches.Slice(batch*patches.Rows/batches, (batch+1)*patches.Rows/batches))
		c.reward(c.rateFor(share / (1 + float64(pass)/4)))
		if err := t.Step(ctx, steps); err != nil {
			return err
		}
		score += c.score
		for f := range wins {
			wins[f] += c.wins[f]
		}
		if batch < batches-1 || t.Refine {
			continue
		}
		// A filter that wins only the patch it started from is as good as dead.
		restarted := false
		for f := range wins {
			if wins[f] <= 1 && patches.Rows >= 8*len(wins) {
				restart(f)
				restarted = true
			}
		}
		if t.Steps == 0 && !restarted && score < lastScore*settled {
			break
		}
		clear(wins)
		score, lastScore = 0, score
	}
	whitening.fold(t.Filters)
	return nil
}
