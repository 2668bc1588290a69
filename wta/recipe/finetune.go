package recipe

import (
	"cmp"
	"context"
	"errors"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta"
)

// finetune is the stage of backprop.
type finetune struct {
	opts train.Options
	// mixEvery is the number of steps between competitive updates, 0 for none.
	mixEvery    int
	competition wta.Options
}

func (f finetune) options(w *Work) train.Options {
	opts := f.opts
	opts.Unlabeled, opts.Seed, opts.Threads, opts.Group, opts.Resume = w.guessable(), w.Seed, w.Threads, w.Group,
		w.Resume
	if f.mixEvery > 0 {
		opts.Hooks = []train.Hook{wta.Mix(w.Pool, f.mixEvery, w.competing(f.competition))}
	}
	opts.Hooks = append(opts.Hooks, w.Hooks...)
	return opts
}

func (f finetune) stepsLeft(w *Work) int { return f.opts.Steps - cmp.Or(w.Resume, &train.State{}).Step }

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
