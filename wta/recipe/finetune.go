package recipe

import (
	"cmp"
	"context"
	"errors"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta"
)

// finetune is the stage of backprop.
type finetune struct {
	recipe      Recipe
	competition wta.Options
}

// labelledShare is the strength of the changes to labelled samples, beside those to guessed ones.
const labelledShare = 0.6

func (f finetune) options(w *Work) train.Options {
	opts := f.recipe.Finetune
	opts.Unlabeled, opts.Seed, opts.Threads, opts.Group, opts.Resume = w.Pool, w.Seed, w.Threads, w.Group, w.Resume
	if found := w.Findings; found != nil {
		strong := combine(dataset.Augment{}, found.Changes, f.recipe.Checked)
		if f.recipe.Checked > 0 {
			opts.SelfTraining.Augment = combine(opts.Augment, strong, 1)
			opts.Augment = combine(opts.Augment, strong, labelledShare)
		}
		if found.Guessable {
			opts.Unlabeled, opts.Advice = w.guessable(), found.Advice
		} else if f.recipe.CheckedPool {
			opts.Batch, opts.SelfTraining = opts.Batch+opts.SelfTraining.Batch, train.SelfTraining{}
		}
	}
	if f.recipe.MixEvery > 0 {
		opts.Hooks = []train.Hook{wta.Mix(w.Pool, f.recipe.MixEvery, w.competing(f.competition))}
	}
	opts.Hooks = append(opts.Hooks, w.Hooks...)
	return opts
}

func (f finetune) stepsLeft(w *Work) int {
	return f.recipe.Finetune.Steps - cmp.Or(w.Resume, &train.State{}).Step
}

func (f finetune) Run(ctx context.Context, m *graph.Model, w *Work) (*graph.Model, error) {
	if f.stepsLeft(w) <= 0 {
		return m, nil
	}
	return m, train.Fit(ctx, m, w.Train, f.options(w))
}

// Estimate times a few real steps on a copy, which also shows whether the model can be trained at all.
func (f finetune) Estimate(ctx context.Context, m *graph.Model, w *Work) (float64, error) {
	inference, err := timeInference(ctx, m, w)
	steps := f.stepsLeft(w)
	if err != nil || steps <= 0 {
		return 0, err
	}
	var watch stopwatch
	opts := f.options(w)
	if w.Findings == nil && f.recipe.Checked > 0 { // the checks will likely keep some changes, which take time
		opts.Augment = combine(opts.Augment, dataset.Augment{Shift: 0.1}, 1)
	}
	opts.Resume, opts.Hooks = nil, []train.Hook{func(context.Context, *train.Loop) error { return watch.tick() }}
	// With one batch of samples, frozen layers cost no more here than in a step.
	err = train.Fit(ctx, m.Clone(), w.Train.Spread(opts.Batch), opts)
	if errors.Is(err, errTimed) || errors.Is(err, train.ErrDiverged) {
		err = nil
	}
	samples := validationCount*w.Val.Len() + steps*opts.SelfTraining.Batch
	if opts.Frozen != "" {
		samples += w.Train.Len()
	}
	return watch.seconds()*float64(steps) + inference*float64(samples), err
}
