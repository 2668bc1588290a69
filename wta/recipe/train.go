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
	return data.Divide(ctx, dataset.DivideOptions{Unlabeled: opts.Unlabeled, Labels: opts.Labels, Seed: opts.Seed,
		SplitSeed: *cmp.Or(remembered.SplitSeed, &opts.Seed), Learned: remembered.Labelled, Threads: opts.Threads,
		Note: opts.Note})
}

// Prepare chooses the recipe, sets its validation samples aside in d, and makes the first model.
func Prepare(ctx context.Context, d *dataset.Division, opts Options) (*Runner, error) {
	samples, err := samplesOf(d, opts.Env)
	if err != nil {
		return nil, err
	}
	r, err := opts.Choose(samples, opts.From != nil)
	if err != nil {
		return nil, err
	}
	if err := opts.SetAside(ctx, d, r); err != nil {
		return nil, err
	}
	return r.Runner(ctx, d, nil, opts)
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
		s = &State{Last: m, History: History{StartFilters: m.FirstFilters()}}
	}
	samples, err := samplesOf(d, Env{})
	samples.Train, samples.Val = d.Train.WithClasses(s.Last.Classes), d.Val.WithClasses(s.Last.Classes)
	return &Runner{Recipe: r, Samples: samples, Env: opts.Env, State: s}, err
}

func samplesOf(d *dataset.Division, env Env) (Samples, error) {
	s := Samples{Train: d.Train, Val: d.Val, Pool: d.Pool}
	if d.Further.Len() == 0 {
		return s, nil
	}
	alike, err := resemble(d.Pool.Without(d.Further), d.Further)
	if !alike {
		s.Foreign = d.Further
		env.note("the further samples look like other data: they serve pretraining, but not self-training")
	}
	return s, err
}

// resemble reports whether two sets could show the same kinds of thing. It
// compares each value's mean and deviation over the samples. Another mix of the
// same classes moves those by a few percent of the variance, another data set by far more.
func resemble(a, b *dataset.Set) (bool, error) {
	const tolerance = 0.1
	a, b = a.Spread(1000), b.Spread(1000)
	meanA, deviationA, err := a.Statistics(a.SampleSize())
	if err != nil {
		return false, err
	}
	meanB, deviationB, err := b.Statistics(b.SampleSize())
	var distance, variance float64
	for i := range meanB {
		shift, stretch := meanA[i]-meanB[i], deviationA[i]-deviationB[i]
		distance += shift*shift + stretch*stretch
		variance += (deviationA[i]*deviationA[i] + deviationB[i]*deviationB[i]) / 2
	}
	chance := 3 * (1/float64(a.Len()) + 1/float64(b.Len()))
	return distance <= (tolerance+chance)*variance, err
}
