package recipe

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/wta/embedding"
)

// change is one kind of augmentation, at its full strength.
type change struct {
	name string
	dataset.Augment
	// symmetry is set for a change that only data without a left, or without an up, can take.
	symmetry bool
}

// changesFor lists the changes worth trying. Those that interpolate would blur a texture.
func changesFor(set *dataset.Set, texture bool) []change {
	erase, tint := 0.45, 0.4
	if texture { // its colour, and a small part of it, often tell its class
		erase, tint = 0.25, 0.2
	}
	changes := []change{
		{name: "shifts", Shift: 0.12},
		{name: "erasing", Erase: erase},
	}
	if set.Signal && set.Rate == 0 {
		changes = append(changes, change{name: "gain", Gain: 0.3})
	} else if !set.Signal {
		changes = append(changes, change{name: "tints", Tint: tint})
	}
	if !texture {
		changes = append(changes, change{name: "stretching", Stretch: 0.2})
	}
	if len(set.Shape) == 3 && !texture {
		changes = append(changes,
			change{name: "tilts", Rotate: 18},
			change{name: "warps", Warp: 0.06})
	}
	if len(set.Shape) == 3 {
		changes = append(changes,
			change{"mirrors", dataset.Augment{Flip: true}, true},
			change{"quarter turns", dataset.Augment{Turn: true}, true})
	}
	return changes
}

// trial holds a few samples with their features, on which choices are tried.
type trial struct {
	embedding.Features
	Env
	// labelled is nil where the labels are too few to tell anything.
	unlabelled, labelled *dataset.Set
	maps, labelledMaps   embedding.Matrix
}

func newTrial(ctx context.Context, f embedding.Features, pool *dataset.Set, opts SpaceOptions) (t trial, err error) {
	t = trial{Features: f, Env: opts.Env,
		labelled: fewLabelled(opts.Labelled, affordable(f.Model, 1e10, 100, 300), opts.Seed)}
	if t.labelled.CheckClasses() != nil || t.labelled.Len() < 2*len(t.labelled.Classes) {
		t.labelled = nil
	} else if t.labelledMaps, err = t.solver().Run(ctx, f.Model, f.Value, t.labelled, nil); err != nil {
		return t, err
	}
	if pool != nil {
		t.unlabelled = head(pool, affordable(f.Model, 4e10, 100, 800))
		t.maps, err = t.solver().Run(ctx, f.Model, f.Value, t.unlabelled, nil)
	}
	return t, err
}

// fewLabelled returns about n labelled samples at most, balanced by class, of which no two are copies.
func fewLabelled(labelled *dataset.Set, n int, seed uint64) *dataset.Set {
	if labelled.Len() == 0 {
		return nil
	}
	labelled = labelled.Filter(firstOfFamily(labelled))
	return labelled.Subset(balanced(labelled, n, seed))
}

// firstOfFamily returns what tells, when it is asked of each sample in turn, those that are no copy of an earlier one.
func firstOfFamily(set *dataset.Set) func(i int) bool {
	seen := map[dataset.ID]bool{}
	return func(i int) bool {
		first := !seen[set.Family(i)]
		seen[set.Family(i)] = true
		return first
	}
}

func labelsOf(set *dataset.Set) []int {
	labels := make([]int, set.Len())
	for i := range labels {
		labels[i] = set.Label(i)
	}
	return labels
}

// reduce returns what turns maps into standardised features.
func (t trial) reduce(p embedding.Pooling) func(embedding.Matrix) embedding.Matrix {
	pool := t.Pool(p)
	standard := embedding.NewStandard(pool(t.maps))
	return func(maps embedding.Matrix) embedding.Matrix { return standard.Apply(pool(maps)) }
}

// score cross-validates a head that learns from one set of features, on another of the same samples.
func (t trial) score(labels []int, learned, tried embedding.Matrix) (embedding.Scores, error) {
	const penalty = 0.1
	outputs, err := t.solver().LeaveOneOut(learned, tried, embedding.OneHot(labels, slices.Max(labels)+1), penalty)
	if err != nil {
		return embedding.Scores{}, err
	}
	return embedding.Score(outputs, labels), nil
}

// choosePooling averages along an axis if the samples look alike all along it, unless the labels show better.
func (t trial) choosePooling() (chosen embedding.Pooling, reason string, err error) {
	const noLayout, clearly = 0.006, 2.0
	poolings := t.Poolings()
	chosen = poolings[max(slices.IndexFunc(poolings,
		func(p embedding.Pooling) bool { return t.Layout(t.maps, p) < noLayout }), 0)]
	if len(poolings) == 1 {
		return chosen, "", nil
	} else if t.labelled == nil {
		return chosen, fmt.Sprintf("pooling: %v, as the layout of the samples suggests", chosen), nil
	}
	scores := map[embedding.Pooling]embedding.Scores{}
	var errors []string
	for _, p := range poolings {
		x := t.reduce(p)(t.labelledMaps)
		if scores[p], err = t.score(labelsOf(t.labelled), x, x); err != nil {
			return chosen, "", err
		}
		errors = append(errors, fmt.Sprintf("%.0f%% %v", 100*scores[p].Error(), p))
	}
	suggested, clearest := scores[chosen], clearly
	for _, p := range poolings {
		if gain := suggested.Worse(scores[p], nil); gain > clearest {
			chosen, clearest = p, gain
		}
	}
	return chosen, fmt.Sprintf("pooling: %v; the error is %s", chosen, strings.Join(errors, ", ")), nil
}

// chooseChange returns the strength, perhaps zero, at which a change leaves the classes alone.
func (t trial) chooseChange(ctx context.Context, c change, p embedding.Pooling) (strength float64, reason string,
	err error) {
	reduce := t.reduce(p)
	changed := func(set *dataset.Set, strength float64) (embedding.Matrix, error) {
		set = set.Changed(combine(dataset.Augment{}, c.Augment, strength), t.Seed)
		return t.solver().Run(ctx, t.Model, t.Value, set, reduce)
	}
	// A change fails if it is worse by so many standard errors, and raises the error by so much.
	strengths, clearly, much := []float64{1, 0.5}, 2.5, 0.1
	// Samples without a layout seldom have an up or a left. A pooling that had no rival says nothing of that.
	if c.symmetry && p.Down && len(t.Poolings()) > 1 {
		strengths, much = []float64{1}, 0.07
	} else if c.symmetry {
		// Equally good heads are 2.5 apart once in twenty times, while classes that swap are far beyond this.
		strengths, clearly, much = []float64{1}, 3.7, -1
		half := t.maps.Rows / 2
		x, err := changed(head(t.unlabelled, half), 1)
		if err != nil {
			return 0, "", err
		}
		x.Rows, x.Data = 2*half, append(x.Data, reduce(t.maps.Slice(half, 2*half)).Data...)
		x.Centre()
		told, err := t.score(append(make([]int, half), slices.Repeat([]int{1}, half)...), x, x)
		if err != nil {
			return 0, "", err
		}
		// Labels that are hard to learn would not notice that the data has an up or a left.
		if told.Error() < 0.5-1.5/math.Sqrt(float64(x.Rows)) {
			return 0, c.name + ": left out; changed samples are unlike the others", nil
		}
	}
	if t.labelled == nil {
		return 1, c.name + ": kept; there are too few labels to check", nil
	}
	own, labels := reduce(t.labelledMaps), labelsOf(t.labelled)
	plain, err := t.score(labels, own, own)
	for i := 0; i < len(strengths) && strength == 0 && err == nil; i++ {
		var x embedding.Matrix
		var tried embedding.Scores
		if x, err = changed(t.labelled, strengths[i]); err == nil {
			tried, err = t.score(labels, x, own)
		}
		if err == nil && (tried.Worse(plain, nil) < clearly || tried.Error() < plain.Error()+much) {
			strength = strengths[i]
		}
		reason = fmt.Sprintf("%s: %s; learning from changed copies alone takes the error from %.0f%% to %.0f%%", c.name,
			map[float64]string{1: "kept", 0.5: "kept at half strength", 0: "left out"}[strength], 100*plain.Error(),
			100*tried.Error())
	}
	return strength, reason, err
}
