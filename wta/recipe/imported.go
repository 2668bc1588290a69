package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/wta/embedding"
	"github.com/wtaonnx/wtaonnx/wta/internal/feed"
)

// adapt gives an imported model the data's classes, with a new head if they are not its own.
func adapt(ctx context.Context, m *graph.Model, labelled *dataset.Set, env Env) error {
	classes := labelled.Classes
	if count, _ := builder.Classes(m); count == len(classes) {
		trial, err := feed.Settle(ctx, m, labelled, env.Threads)
		if err == nil && (trial.Fits || !feed.Unstated(m)) {
			env.note("%s", trial.Note)
			return nil
		} else if err == nil {
			return choosePixels(ctx, m, labelled, env)
		} else if !errors.Is(err, feed.ErrOtherClasses) {
			return err
		}
	}
	if err := choosePixels(ctx, m, labelled, env); err != nil {
		return err
	}
	env.note("the model's classes are not the data's, so it gets a new head for %d classes", len(classes))
	if err := m.ReplaceHead(classes, env.Seed); err != nil {
		return fmt.Errorf("the model to start from: %w", err)
	}
	if count, err := builder.Classes(m); err != nil || count != len(classes) {
		return fmt.Errorf("what follows the model's head, %v, does not work for %d classes", m.Head().Node,
			len(classes))
	}
	return nil
}

// choosePixels finds the convention, where the file states none, under which the features fit the labels.
func choosePixels(ctx context.Context, m *graph.Model, labelled *dataset.Set, env Env) error {
	if !feed.Unstated(m) || !feed.Trained(m) {
		env.note("%s", feed.Describe(m.Input))
		return nil
	}
	variants, err := feed.Variants(m, labelled)
	if err != nil {
		return err
	}
	best, scores, err := bestFeatures(ctx, variants, labelled, env)
	if scores == nil {
		env.note("%s", feed.Describe(m.Input))
		return err
	}
	if best > 0 {
		if best, err = bestCentred(ctx, variants, scores, best, labelled, env); err != nil {
			return err
		}
	}
	worst := slices.MaxFunc(scores, func(a, b embedding.Scores) int { return cmp.Compare(a.Error(), b.Error()) })
	m.Input = variants[best].Input
	env.note("%s (the file does not say; a head on its features has %.0f%% error so, and %.0f%% at worst)",
		feed.Describe(m.Input), 100*scores[best].Error(), 100*worst.Error())
	return nil
}

// bestCentred chooses among the conventions that have the favourite's scale, and are not clearly worse. A few
// labels tell the scale but seldom the mean, which shows in how far from zero the first layer responds.
func bestCentred(ctx context.Context, variants []*graph.Model, scores []embedding.Scores, favourite int,
	samples *dataset.Set, env Env) (best int, err error) {
	least := math.Inf(1)
	for i, m := range variants {
		if m.Input.Scale != variants[favourite].Input.Scale || scores[i].Brier == nil ||
			scores[i].Worse(scores[favourite], nil) > 2 {
			continue
		}
		offset, err := feed.Offset(ctx, m, samples, env.Threads)
		if err != nil {
			return 0, err
		} else if offset < least {
			best, least = i, offset
		}
	}
	return best, nil
}

// bestFeatures returns the model on whose features a head cross-validates best, and each one's
// scores. The first wins a close call. There are no scores where the labels are too few to tell.
func bestFeatures(ctx context.Context, models []*graph.Model, labelled *dataset.Set, env Env) (best int,
	all []embedding.Scores, err error) {
	labelled = fewLabelled(labelled, affordable(models[0], 2e10, 100, 300), env.Seed)
	for i, m := range models {
		f, err := embedding.Of(m)
		if err != nil {
			return 0, nil, err
		}
		t, err := newTrial(ctx, f, nil, SpaceOptions{Labelled: labelled, Env: env})
		if err != nil || t.labelled == nil {
			return 0, nil, err
		}
		t.maps = t.labelledMaps
		x := t.reduce(f.Poolings()[0])(t.maps)
		scores, err := t.score(labelsOf(t.labelled), x, x)
		if err != nil && i == 0 {
			return 0, nil, err
		} else if err != nil { // its features overflow
			all = append(all, embedding.Scores{Wrong: []bool{true}})
			continue
		}
		if all = append(all, scores); all[0].Worse(scores, nil) > 1 && all[best].Worse(scores, nil) > 0 {
			best = i
		}
	}
	return best, all, nil
}

// competeIfBetter is the stage that replaces an imported layer's filters only if the labels prefer new ones.
type competeIfBetter struct{ compete }

func (c competeIfBetter) Run(ctx context.Context, m *graph.Model, w *Work) (*graph.Model, error) {
	if !feed.Trained(m) {
		w.note("filters: learned anew, as the model looks untrained")
		return c.compete.Run(ctx, m, w)
	}
	before := *w.History
	rival, err := c.compete.Run(ctx, m.Clone(), w)
	if err != nil {
		return nil, err
	}
	best, scores, err := bestFeatures(ctx, []*graph.Model{m, rival}, w.Train, w.Env)
	if scores != nil {
		w.note("filters: %s; the error is %.0f%% with the model's own, and %.0f%% with new ones",
			[]string{"the model's own are kept", "learned anew"}[best], 100*scores[0].Error(), 100*scores[1].Error())
	}
	if best == 1 {
		return rival, err
	}
	*w.History = before
	return m, err
}

// rehead gives an imported model the solved head, unless its own does as well on the labels.
func (f *Findings) rehead(ctx context.Context, m, solved *graph.Model, space *Space, w *Work) error {
	// Labels that the model has learned before can still show that its head is one for these classes.
	tried, known := f.fewTried(w.Train, affordable(m, 4e10, 100, 400))
	if tried.Len() == 0 {
		tried = fewLabelled(w.Train, 100, w.Seed)
	}
	score := func(m *graph.Model) (embedding.Scores, error) {
		logits, err := w.solver().Run(ctx, m, m.Output, tried, nil)
		return embedding.Score(logits, labelsOf(tried.Subset(linalg.Indices(logits.Rows)))), err
	}
	own, err := score(m)
	if err != nil {
		return err
	}
	chance := 1 - 1/float64(len(tried.Classes))
	if own.Error() < chance/2 && (known.Brier == nil || own.Worse(known, nil) < 1) {
		f.note("head: the model's own is kept; its error is %.0f%%", 100*own.Error())
		f.Advice = nil
		return nil
	}
	head, err := space.linear(ctx, solved, tried, w.Env)
	if err != nil {
		return err
	}
	// Some heads end in a ReLU. A common bias keeps that from clipping, and changes no probability.
	best := m.Clone()
	for _, lift := range []float32{0, 30, 1000} {
		lifted, bias := m.Clone(), slices.Clone(head.Bias)
		for class := range bias {
			bias[class] += lift
		}
		lifted.SetHead(head.Weights.Data, bias)
		scores, err := score(lifted)
		if err != nil {
			return err
		}
		if own.Worse(scores, nil) <= 0.05 && lift > 0 {
			break
		} else if own.Worse(scores, nil) > 0 {
			best, own = lifted, scores
		}
	}
	*m = *best
	f.note("head: solved on the model's features")
	return nil
}

// linear returns a solved classifier as one dense layer on the pooled features. It
// takes each projection to have the mean length, which keeps the order of the classes.
func (s *Space) linear(ctx context.Context, solved *graph.Model, samples *dataset.Set, env Env) (embedding.Linear,
	error) {
	projected, err := env.solver().Run(ctx, s.Model, s.Model.Head().Output(), samples, nil)
	if err != nil {
		return embedding.Linear{}, err
	}
	layer := *solved.Head()
	weights := embedding.Matrix{Data: slices.Clone(layer.Weight.Floats)}.Reshaped(projected.Cols)
	length := math.Sqrt(float64(kernel.Dot(projected.Data, projected.Data))/float64(projected.Rows)) + 1e-10
	kernel.Scale(weights.Data, float32(1/length), weights.Data)
	return env.solver().Compose(s.projection, embedding.Linear{Weights: weights, Bias: solved.Bias(layer, false)}), nil
}
