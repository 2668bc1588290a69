package recipe

import (
	"cmp"
	"context"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/wta/internal/memory"
)

// Options are the settings of [Train]. The zero value works.
type Options struct {
	Choices
	// From is a classifier to start from. It is not changed.
	From *graph.Model
	// Unlabeled is more samples to learn from without labels.
	Unlabeled *dataset.Set
	// Labels keeps only this many of the training labels.
	Labels int
	Env
}

// Train learns a classifier as the command does. Like it, it leaves out the
// data's test samples, or some that it draws: [Divide] says which.
func Train(ctx context.Context, data *dataset.Data, opts Options) (*graph.Model, error) {
	division, err := Divide(ctx, data, opts)
	if err != nil {
		return nil, err
	}
	runner, err := Prepare(ctx, division, opts)
	if err != nil {
		return nil, err
	}
	return runner.Run(ctx)
}

// Divide is [dataset.Data.Divide], with regard for what opts.From has learned.
func Divide(ctx context.Context, data *dataset.Data, opts Options) (*dataset.Division, error) {
	remembered, err := memory.Of(opts.From)
	if err != nil {
		return nil, err
	}
	kind, err := opts.outline(opts.From != nil)
	if err != nil {
		return nil, err
	}
	return data.Divide(ctx, dataset.DivideOptions{Unlabeled: opts.Unlabeled, Labels: opts.Labels, Seed: opts.Seed,
		SplitSeed: *cmp.Or(remembered.SplitSeed, &opts.Seed), Learned: remembered.Labelled, Threads: opts.Threads,
		CrossValidates: kind.CrossValidates(), Note: opts.Note})
}

// Prepare chooses the recipe, sets its validation samples aside in d, and makes the first model.
func Prepare(ctx context.Context, d *dataset.Division, opts Options) (*Runner, error) {
	r, err := opts.Choose(Samples{Train: d.Train, Pool: d.Pool}, opts.From)
	if err != nil {
		return nil, err
	}
	if err := opts.SetAside(ctx, d, r); err != nil {
		return nil, err
	}
	runner, err := r.Runner(ctx, d, nil, opts)
	if err == nil && opts.Time > 0 {
		err = runner.fitInto(ctx, opts.Time)
	}
	return runner, err
}

// SetAside settles which of a division's labels choose a recipe's best weights.
func (c Choices) SetAside(ctx context.Context, d *dataset.Division, r Recipe) error {
	if r.Finetune.Steps == 0 || c.Validation != nil && *c.Validation == 0 {
		d.Val = nil
		return nil
	}
	return d.SetAside(ctx, r.Validation)
}

// Runner returns the runner that goes on from a state or, if that is nil, starts from the beginning.
func (r Recipe) Runner(ctx context.Context, d *dataset.Division, s *State, opts Options) (*Runner, error) {
	if s == nil {
		m, err := r.start(ctx, d, opts)
		if err != nil {
			return nil, err
		}
		s = &State{Last: m, StartFilters: m.FirstFilters()}
	}
	if s.Timed {
		r.Finetune.Steps = s.TimedSteps
	}
	remembered, err := memory.Of(opts.From)
	samples := Samples{d.Train.WithClasses(s.Last.Classes), d.Val.WithClasses(s.Last.Classes), d.Pool,
		remembered.Labelled}
	return &Runner{Recipe: r, Samples: samples, Env: opts.Env, State: s}, err
}
