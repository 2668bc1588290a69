package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// Int8Options are the settings of [ExportInt8]. The zero value works.
type Int8Options struct {
	// Force also writes a file that is more than a point worse.
	export.Options
	// Data and FS are those of [EvalOptions]: by default the run's own data is used.
	Data string
	FS   fs.FS
	// Threads is all cores by default.
	Threads  int
	Observer Observer
}

// Int8Export is the outcome of [ExportInt8].
type Int8Export struct {
	*export.Quantisation
	// Calibrated counts the training samples that set the ranges.
	Calibrated int `json:"calibration_samples"`
	// Before and After are the scores in floating point and in 8 bits, on the same test samples.
	Before Score `json:"before"`
	After  Score `json:"after"`
	// Expected is set where no labels are left to test on. The scores are then those
	// that the floating-point model's own probabilities expect.
	Expected bool         `json:"expected"`
	Check    export.Check `json:"-"`
}

// Worse reports whether quantising has cost more than one point of error.
func (r *Int8Export) Worse() bool { return r.After.Error-r.Before.Error > 0.01+1e-9 }

// ExportInt8 is [Export] with 8-bit weights and activations. It calibrates on the run's training
// samples and tests on the others. Unless forced, it writes nothing that is [Int8Export.Worse].
func ExportInt8(ctx context.Context, run, path string, opts Int8Options) (*Int8Export, error) {
	m, err := exportable(run, path, opts.Options, opts.Observer)
	if err != nil {
		return nil, err
	}
	var open closers
	defer open.close()
	calibration, test, err := opts.samples(ctx, run, m, &open)
	if err != nil {
		return nil, fmt.Errorf("quantising needs the data that %s learned from (--data says where it is now): %w", run,
			err)
	}
	r := &Int8Export{Calibrated: calibration.Len()}
	if r.Quantisation, err = export.Quantise(ctx, m, calibration, opts.Options, opts.Threads); err != nil {
		return nil, fmt.Errorf("%s cannot be quantised: %w", run, err)
	}
	if err := r.score(ctx, m, test, builder.RunOptions{Threads: opts.Threads}); err != nil {
		return nil, err
	}
	if r.Worse() && !opts.Force {
		return nil, fmt.Errorf("%s was not written: in 8 bits the error rises by more than a point, from %s to %v; "+
			"--force writes it all the same", path, r.Before.Percent(r.Before.Error), r.After)
	}
	r.Check, err = export.Save(ctx, path, r.Model, export.Options{Force: opts.Force})
	return r, err
}

func (r *Int8Export) score(ctx context.Context, m *graph.Model, test *dataset.Set, opts builder.RunOptions) error {
	before, err := train.Probabilities(ctx, m, test, opts)
	if err != nil {
		return err
	}
	after, err := train.Probabilities(ctx, r.Model, test, opts)
	if err != nil {
		return err
	}
	r.Expected = test.Label(0) == dataset.NoLabel
	score := func(answers [][]float32) (s Score) {
		if !r.Expected {
			return train.Tally(answers, test).Score(test)
		}
		for i, row := range answers {
			s.Error += float64(1-before[i][linalg.ArgMax(row)]) / float64(len(answers))
		}
		s.Samples, s.BalancedError, s.Interval = test.Len(), s.Error, train.Interval(s.Error, float64(test.Len()))
		return s
	}
	r.Before, r.After = score(before), score(after)
	return nil
}

// samples returns those that [Evaluate] would test on, or failing that some without labels, and some of the others.
func (o Int8Options) samples(ctx context.Context, run string, m *graph.Model, open *closers) (calibration,
	test *dataset.Set, err error) {
	eval := EvalOptions{Data: o.Data, FS: o.FS, Threads: o.Threads, Observer: o.Observer}
	if err := eval.check(); err != nil {
		return nil, nil, err
	}
	reading := eval.readingFor(run, m)
	data, err := open.data(ctx, eval.Data, eval.FS, reading, o.Observer)
	if err != nil {
		return nil, nil, err
	}
	split, test, err := eval.chooseSamples(ctx, m, data, reading)
	if errors.Is(err, errAllLearned) {
		const mostCompared = 2000
		pool := data.Pool()
		test, err = pool.Spread(min((pool.Len()+1)/2, mostCompared)).Identify(ctx, o.Threads)
	}
	products, countErr := builder.Products(m)
	if err = cmp.Or(err, countErr, eval.checkRemembered(run, m, split)); err != nil {
		return nil, nil, err
	}
	// Each layer may be tried alone on them, so large networks get fewer.
	const fewest, most, mostProducts = 100, 500, 3e10
	count := min(max(int(mostProducts/products), fewest), most)
	calibration, err = data.Pool().Spread(count+test.Len()).Identify(ctx, o.Threads)
	return calibration.Without(test).Spread(count), test.WithClasses(m.Classes), err
}
