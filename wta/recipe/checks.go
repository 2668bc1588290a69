package recipe

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/wta/embedding"
)

// change is one kind of augmentation, at its full strength.
type change struct {
	name string
	dataset.Augment
	// symmetry is set for a change that only data without a left, or without an up, can take.
	symmetry bool
}

func changesFor(set *dataset.Set) []change {
	changes := []change{
		{name: "shifts", Augment: dataset.Augment{Shift: 0.12}},
		{name: "stretching", Augment: dataset.Augment{Stretch: 0.2}},
		{name: "erasing", Augment: dataset.Augment{Erase: 0.45}},
	}
	if set.Signal && set.Rate == 0 {
		changes = append(changes, change{name: "gain", Augment: dataset.Augment{Gain: 0.3}})
	} else if !set.Signal {
		changes = append(changes, change{name: "tints", Augment: dataset.Augment{Tint: 0.4}})
	}
	if len(set.Shape) == 3 {
		changes = append(changes,
			change{name: "tilts", Augment: dataset.Augment{Rotate: 18}},
			change{name: "warps", Augment: dataset.Augment{Warp: 0.06}},
			change{"mirrors", dataset.Augment{Flip: true}, true},
			change{"quarter turns", dataset.Augment{Turn: true}, true})
	}
	return changes
}

// fewLabelled returns at most n labelled samples, balanced by class, of which no two are copies.
func fewLabelled(labelled *dataset.Set, n int, seed uint64) *dataset.Set {
	seen := map[dataset.ID]bool{}
	labelled = labelled.Filter(func(i int) bool {
		first := !seen[labelled.Family(i)]
		seen[labelled.Family(i)] = true
		return first
	})
	if labelled.Len() > n {
		if drawn, _, err := labelled.Draw(max(n, 2*len(labelled.Classes)), seed); err == nil {
			return drawn
		}
	}
	return labelled
}

func labelsOf(set *dataset.Set) []int {
	labels := make([]int, set.Len())
	for i := range labels {
		labels[i] = set.Label(i)
	}
	return labels
}

// tryOut cross-validates a head that learns from one set of features, on another of the same samples.
func tryOut(solver embedding.Env, labelled *dataset.Set, learned, tried embedding.Matrix) (embedding.Scores, error) {
	labels := labelsOf(labelled)
	outputs, err := solver.LeaveOneOut(learned, tried, embedding.OneHot(labels, len(labelled.Classes)),
		0.1)
	if err != nil {
		return embedding.Scores{}, err
	}
	return embedding.Score(outputs, labels), nil
}

// check chooses the pooling and the changes. The unlabelled sample suggests, and the labels can overrule it.
func (s *Space) check(ctx context.Context, sample *dataset.Set, maps embedding.Matrix, opts SpaceOptions) (err error) {
	opts.progress(Progress{Stage: "check"})
	labelled := fewLabelled(opts.Labelled, s.affordable(2e10, 100, 300), opts.Seed)
	var own embedding.Matrix
	if labelled.CheckClasses() != nil || labelled.Len() < 2*len(labelled.Classes) {
		labelled = nil
	} else if own, err = s.maps(ctx, labelled, opts.Env); err != nil {
		return err
	}
	maps = maps.Slice(0, min(maps.Rows, 1000))
	if err := s.choosePooling(maps, labelled, own, opts.solver()); err != nil {
		return err
	}
	pool := s.features.Pool(s.pooling)
	standard := embedding.NewStandard(pool(maps))
	features := func(set *dataset.Set) (embedding.Matrix, error) {
		return opts.solver().Run(ctx, s.Model, s.features.Value, set, func(maps embedding.Matrix) embedding.Matrix {
			return standard.Apply(pool(maps))
		})
	}
	var plain embedding.Scores
	if labelled != nil {
		own = standard.Apply(pool(own))
		if plain, err = tryOut(opts.solver(), labelled, own, own); err != nil {
			return err
		}
	}
	for i, c := range changesFor(sample) {
		if c.symmetry {
			few := head(sample, s.affordable(2e10, 100, 300))
			changed, err := features(few.Changed(c.Augment, opts.Seed))
			if err != nil {
				return err
			}
			d := drift(standard.Apply(pool(maps.Slice(0, few.Len()))), changed)
			if d > 0.02 {
				s.note("%s are left out: they make samples unlike the others", c.name)
				continue
			}
		}
		if labelled == nil {
			s.Changes = combine(s.Changes, c.Augment, 1)
			continue
		}
		verdict := "left out"
		var tried embedding.Scores
		for _, strength := range []float64{1, 0.5} {
			changed, err := features(labelled.Changed(combine(dataset.Augment{}, c.Augment, strength),
				opts.Seed+uint64(i)))
			if err == nil {
				tried, err = tryOut(opts.solver(), labelled, changed, own)
			}
			if err != nil {
				return err
			}
			if tried.Worse(plain, nil) < 2.5 || tried.Error() < plain.Error()+0.1 &&
				!c.symmetry {
				s.Changes, verdict = combine(s.Changes, c.Augment, strength),
					map[float64]string{1: "kept", 0.5: "kept at half strength"}[strength]
				break
			}
			if c.symmetry {
				break
			}
		}
		s.note("%s: %s; learning from changed copies alone takes the error from %.0f%% to %.0f%%", c.name, verdict,
			100*plain.Error(), 100*tried.Error())
	}
	return nil
}

// drift returns the share of a change's effect on the features that all samples
// have in common, beyond chance. It is zero if changed samples are as likely as unchanged ones.
func drift(plain, changed embedding.Matrix) float64 {
	kernel.Blend(changed.Data, 1, changed.Data, -1, plain.Data)
	mean := changed.ColumnMeans()
	return float64(kernel.Dot(mean,
		mean)/(kernel.Dot(changed.Data, changed.Data)/float32(changed.Rows)+1e-20)) - 1/float64(changed.Rows)
}

// choosePooling averages along an axis if the samples look alike all along it, unless the labels show better.
func (s *Space) choosePooling(maps embedding.Matrix, labelled *dataset.Set, own embedding.Matrix,
	solver embedding.Env) error {
	poolings := s.features.Poolings()
	s.pooling = poolings[max(slices.IndexFunc(poolings, func(p embedding.Pooling) bool {
		return s.features.Layout(maps, p) < 0.006
	}), 0)]
	if len(poolings) == 1 {
		return nil
	} else if labelled == nil {
		s.note("features are pooled %v, as the layout of the samples suggests", s.pooling)
		return nil
	}
	scores := map[embedding.Pooling]embedding.Scores{}
	var errors []string
	for _, p := range poolings {
		pool := s.features.Pool(p)
		x := embedding.NewStandard(pool(maps)).Apply(pool(own))
		score, err := tryOut(solver, labelled, x, x)
		if err != nil {
			return err
		}
		scores[p], errors = score, append(errors, fmt.Sprintf("%.0f%% %v", 100*score.Error(), p))
	}
	suggested, clearest := scores[s.pooling], 2.0
	for _, p := range poolings {
		if gain := suggested.Worse(scores[p], nil); gain > clearest {
			s.pooling, clearest = p, gain
		}
	}
	s.note("features are pooled %v; the labels' error is %s", s.pooling, strings.Join(errors, ", "))
	return nil
}
