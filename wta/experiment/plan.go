package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/format1"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/runstore"
	"github.com/wtaonnx/wtaonnx/wta/internal/memory"
	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

// plan reads the data, and settles the recipe and the model, of a new run or of an earlier one.
func plan(ctx context.Context, s Settings, earlier *resumed, open *closers) (*Run, *recipe.Runner, *dataset.Set,
	error) {
	s.Threads = cmp.Or(s.Threads, runtime.GOMAXPROCS(0))
	data, opts, err := s.open(ctx, earlier, open)
	if err != nil {
		return nil, nil, nil, err
	}
	run := &Run{Format: runstore.Format, Settings: s.portable()}
	var d *dataset.Division
	var runner *recipe.Runner
	if earlier != nil {
		run = earlier.Run
		d, runner, err = earlier.resume(ctx, data, opts)
	} else if d, err = recipe.Divide(ctx, data, opts); err == nil {
		runner, err = recipe.Prepare(ctx, d, opts)
		run.Fingerprint = dataset.Fingerprint(d.Train, d.Val, d.Test, d.Pool)
		run.Inherited, _ = memory.Of(opts.From) // dividing has read it
	}
	if err != nil {
		return nil, nil, nil, err
	}
	run.Plan = Plan{Dir: s.Run, Recipe: runner.Recipe, Shape: d.Train.Shape, Classes: d.Train.Classes,
		Train: d.Train.Len(), Validation: d.Val.Len(), Test: d.Test.Len(), Pool: d.Pool.Len(),
		TestFingerprint: dataset.Fingerprint(d.Test.WithoutLabels()), Parameters: runner.Last.ParameterCount(),
		KernelTier: builder.KernelTier(), Threads: s.Threads, Ranks: max(s.Group.Size, 1)}
	test := cmp.Or(d.Test, d.Train.Subset(nil)).WithClasses(runner.Last.Classes)
	return run, runner, test, checkRanks(s.Group, run.Fingerprint, run.Recipe, s.Seed, s.Threads, runner.Done,
		runner.Training.Step)
}

// open reads the model to start from, and the data fitted to it.
func (s Settings) open(ctx context.Context, earlier *resumed, open *closers) (data *dataset.Data, opts recipe.Options,
	err error) {
	opts = recipe.Options{Choices: s.Choices, Labels: s.Labels, Env: s.Observer.env(s.Seed, s.Threads, s.Group)}
	model := ModelOptions{Reading: s.Reading, Pixels: s.Pixels, Classes: s.Classes, Observer: s.Observer}
	if s.From != "" && earlier != nil && earlier.state != nil {
		opts.From = earlier.state.Last.Clone() // the file may have gone
	} else if s.From != "" {
		if opts.From, err = model.openClassifier(s.From); err != nil {
			return nil, opts, err
		}
	}
	reading := model.reading(opts.From, s.Seed)
	reading.FirstDecoders = earlier != nil && earlier.Format == 1
	if old := format1.SplitOf(opts.From); old.HeldOut != "" {
		reading.Seed = old.Seed
	}
	if data = s.Samples; data == nil || s.Data != "" {
		if data, err = open.data(ctx, s.Data, s.FS, reading, s.Observer); err != nil {
			return nil, opts, err
		}
	}
	if opts.From != nil && earlier != nil && earlier.Format > 1 {
		err = earlier.Inherited.Store(opts.From)
	} else if opts.From != nil {
		err = format1.Remember(ctx, opts.From, data.Train, s.Data, reading, s.Observer.say)
	}
	if err = cmp.Or(err, data.Train.CheckClasses()); err != nil || s.Unlabeled == "" {
		return data, opts, err
	}
	reading.Shape, reading.Signal, reading.PoolOnly, reading.LabelColumn = data.Train.Shape, data.Train.Signal, true, ""
	reading.Rate = data.Train.Rate
	more, err := open.data(ctx, s.Unlabeled, nil, reading, s.Observer)
	if err == nil {
		opts.Unlabeled = more.Pool()
	}
	return data, opts, err
}

// checkRanks makes sure that all ranks are about to do the same arithmetic.
func checkRanks(g cluster.Group, facts ...any) error {
	switch {
	case !g.Agree(builder.KernelTier()):
		return errors.New("the ranks' processors have different kernels: set WTAONNX_KERNELS to a tier that all have")
	case !g.Agree(fmt.Sprint(facts...)):
		return errors.New("the ranks differ in their data, settings or threads, or do not all see the run that is " +
			"resumed")
	}
	return nil
}
