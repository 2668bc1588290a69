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
)

// ModelOptions say how to feed a model that exists. The zero value works.
type ModelOptions struct {
	Reading
	Pixels
	// Threads is all cores by default.
	Threads  int
	Observer Observer
}

func (o ModelOptions) check() error { return cmp.Or(o.Reading.check(o.Threads), o.Pixels.check()) }

// dataOptions returns the options that fit samples to a model.
func (o ModelOptions) dataOptions(m *graph.Model, seed uint64) dataset.Options {
	opts := o.options(seed, o.Observer)
	opts.Shape, opts.Signal = m.Input.Shape, m.Input.Signal
	return opts
}

// checkUnits refuses to feed a model of images what is not pixels.
func checkUnits(m *graph.Model, set *dataset.Set) error {
	if set.Signal && !m.Input.Signal {
		return errors.New("the model takes pixels, but the arrays are neither in 0..1 nor whole numbers in 0..255: scale them, or mark them as a signal to feed them as they are")
	}
	return nil
}

// EvalOptions are the settings of [Evaluate]. Only the data must be given.
type EvalOptions struct {
	// Data is what [dataset.Open] takes. Without it, a run folder uses the data
	// that it was trained on, and failing that FS is used.
	Data string
	FS   fs.FS
	// Split is test, val or train. The default is the test split; else the
	// samples that training held out, if this is its data; else the validation
	// split; else every labelled sample.
	Split string
	ModelOptions
}

// Evaluation is the outcome of [Evaluate].
type Evaluation struct {
	// Data is empty where FS was used.
	Data string `json:"data,omitempty"`
	// Split says which samples were used: test, held-out, val or train.
	Split string `json:"split"`
	Score
}

// Evaluate tests a classifier, which is an ONNX file or a run folder.
func Evaluate(ctx context.Context, model string, opts EvalOptions) (*Evaluation, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	if opts.Split != "" && opts.Split != "test" && opts.Split != "val" && opts.Split != "train" {
		return nil, usagef("no split %q: choose test, val or train", opts.Split)
	}
	m, err := openClassifier(model, opts.Reading, opts.Pixels, opts.Observer)
	if err != nil {
		return nil, err
	}
	run, err := Open(model)
	ownData := err == nil && opts.Data == ""
	if ownData {
		was := run.Settings
		opts.Data, opts.Layout, opts.LabelColumn, opts.Limit = was.Data, cmp.Or(opts.Layout, was.Layout), cmp.Or(opts.LabelColumn, was.LabelColumn), cmp.Or(opts.Limit, was.Limit)
	}
	data, split, set, err := opts.open(ctx, m)
	if err != nil {
		return nil, err
	}
	defer data.Close()
	if ownData && opts.Split == "" && split != heldOut && split != "test" {
		return nil, fmt.Errorf("%s has changed since training, so the held-out samples cannot be found: name other data to test on", opts.Data)
	}
	if err := checkUnits(m, set); err != nil {
		return nil, err
	}
	if m.Classes, err = outputNames(m, set.Classes, opts.Observer); err != nil {
		return nil, fmt.Errorf("%s: %w", model, err)
	}
	// Choosing on training samples keeps the test honest.
	if err := settlePixels(ctx, m, relabel(cmp.Or(data.Train, set), m.Classes), opts.Threads, opts.Observer); err != nil {
		return nil, err
	}
	set = relabel(set, m.Classes)
	e, err := train.Evaluate(ctx, m, set, builder.RunOptions{Threads: opts.Threads})
	if err != nil {
		return nil, err
	}
	return &Evaluation{opts.Data, split, scoreOf(e, set)}, nil
}

// open reads the data, and chooses the samples to test on.
func (o EvalOptions) open(ctx context.Context, m *graph.Model) (data *dataset.Data, split string, set *dataset.Set, err error) {
	trained := provenanceOf(m)
	if o.Limit == 0 && o.Split == "" && trained.Limit > 0 && trained.HeldOut != "" {
		// Only the same limit can find the held-out samples again.
		limited := o
		limited.Limit, limited.Observer.Note = trained.Limit, nil
		if data, split, set, err = limited.open(ctx, m); err != nil || split == heldOut {
			return data, split, set, err
		}
		data.Close()
	}
	reading := o.dataOptions(m, trained.SplitSeed)
	if trained.HeldOut == "" { // or the split would follow another order
		reading.Classes = m.Classes
	}
	if data, err = openSource(ctx, o.Data, o.FS, reading, o.Observer); err != nil {
		return nil, "", nil, err
	}
	if split, set, err = o.chooseSplit(ctx, data, trained); err != nil {
		data.Close()
	}
	return data, split, set, err
}

const heldOut = "held-out"

func (o EvalOptions) chooseSplit(ctx context.Context, data *dataset.Data, trained provenance) (string, *dataset.Set, error) {
	splits := map[string]*dataset.Set{"test": data.Test, "val": data.Val, "train": data.Train}
	if data.Test.Len() == 0 && data.Train.Len() > 0 && trained.HeldOut != "" {
		if kept, held := holdOut(data.Train, trained.SplitSeed); held.Len() > 0 {
			found, err := fingerprint(ctx, o.Threads, held.WithoutLabels())
			if err != nil {
				return "", nil, err
			}
			if found == trained.HeldOut && cmp.Or(o.Split, "test") == "test" {
				o.Observer.note("the model was trained on this data, so it is tested on the %d samples that were held out", held.Len())
				return heldOut, held, nil
			} else if found == trained.HeldOut {
				splits["train"] = kept
			}
		}
	}
	for _, split := range []string{"test", "val", "train"} {
		if splits[split].Len() == 0 || o.Split != "" && o.Split != split {
			continue
		}
		if o.Split == "" && split != "test" {
			o.Observer.note("the data has no test split, so its %s are used: any that the model learned from flatter it",
				map[string]string{"val": "validation samples", "train": "labelled samples"}[split])
		}
		return split, splits[split], nil
	}
	return "", nil, fmt.Errorf("%s has no labelled samples to evaluate on, in the split %s", cmp.Or(o.Data, "the data"), cmp.Or(o.Split, "test or any other"))
}
