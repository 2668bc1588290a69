package experiment

import (
	"cmp"
	"context"
	"encoding/json"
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
	var trained provenance
	_ = json.Unmarshal([]byte(m.Metadata[recipeKey]), &trained) // other people's models have none
	if run, err := Open(model); err == nil && opts.Data == "" {
		was := run.Settings
		opts.Data, opts.Layout, opts.LabelColumn, opts.Limit = was.Data, cmp.Or(opts.Layout, was.Layout), cmp.Or(opts.LabelColumn, was.LabelColumn), cmp.Or(opts.Limit, was.Limit)
	}
	data, err := openSource(ctx, opts.Data, opts.FS, opts.dataOptions(m, trained.Seed), opts.Observer)
	if err != nil {
		return nil, err
	}
	defer data.Close()
	split, set, err := opts.chooseSplit(ctx, data, trained)
	if err != nil {
		return nil, err
	}
	if m.Classes, err = outputNames(m, set.Classes); err != nil {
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

func (o EvalOptions) chooseSplit(ctx context.Context, data *dataset.Data, trained provenance) (string, *dataset.Set, error) {
	splits := map[string]*dataset.Set{"test": data.Test, "val": data.Val, "train": data.Train}
	if data.Test.Len() == 0 && data.Train.Len() > 0 && trained.HeldOut != "" {
		if kept, held := holdOut(data.Train, trained.Seed); held.Len() > 0 {
			found, err := fingerprint(ctx, o.Threads, held.WithoutLabels())
			if err != nil {
				return "", nil, err
			}
			if found == trained.HeldOut && cmp.Or(o.Split, "test") == "test" {
				o.Observer.note("the model was trained on this data, so it is tested on the %d samples that were held out", held.Len())
				return "held-out", held, nil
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
