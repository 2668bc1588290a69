package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/format1"
	"github.com/wtaonnx/wtaonnx/wta/internal/feed"
	"github.com/wtaonnx/wtaonnx/wta/internal/memory"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// ModelOptions say how to feed a model that exists. The zero value works.
type ModelOptions struct {
	Reading
	Pixels
	// Classes names the model's outputs in order, where its file does not. A
	// single name is a text file that lists them.
	Classes []string
	// Threads is all cores by default.
	Threads  int
	Observer Observer
}

func (o ModelOptions) check() error { return cmp.Or(o.Reading.check(o.Threads), o.Pixels.Check()) }

// dataOptions returns the options that fit samples to a model.
func (o ModelOptions) dataOptions(m *graph.Model, seed uint64) dataset.Options {
	opts := o.options(seed, o.Observer)
	opts.Shape, opts.Signal, opts.Crop = m.Input.Shape, m.Input.Signal, m.Input.Crop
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
	// Split is test, val or train. The default is the test split, else the
	// validation split, else every labelled sample. Except with train, samples that
	// the model has learned from are left out.
	Split string
	ModelOptions
}

// Evaluation is the outcome of [Evaluate].
type Evaluation struct {
	// Data is empty where FS was used.
	Data string `json:"data,omitempty"`
	// Split says which samples were used: test, val or train; else all, or
	// held-out where the model has learned from the others.
	Split string `json:"split"`
	Score
}

// Evaluate tests a classifier, which is an ONNX file or a run folder.
func Evaluate(ctx context.Context, model string, opts EvalOptions) (*Evaluation, error) {
	if !slices.Contains([]string{"", "test", "val", "train"}, opts.Split) {
		return nil, usage.Errorf("no split %q: choose test, val or train", opts.Split)
	}
	if err := opts.check(); err != nil {
		return nil, err
	}
	m, err := openClassifier(model, opts.ModelOptions)
	if err != nil {
		return nil, err
	}
	data, err := opts.open(ctx, model, m)
	if err != nil {
		return nil, err
	}
	defer data.Close()
	split, set, err := opts.chooseSamples(ctx, m, data)
	if err != nil {
		return nil, err
	}
	// What the file leaves open is settled on other samples, where there are any.
	evidence := set
	if data.Train.Len() > 0 && (split == "test" || split == "val") {
		evidence = data.Train
	}
	trial, err := feed.Settle(ctx, m, evidence, opts.Threads)
	if err = cmp.Or(checkUnits(m, set), err); err != nil {
		return nil, fmt.Errorf("%s: %w", model, err)
	}
	opts.Observer.say(trial.Note)
	probabilities, err := train.Probabilities(ctx, m, set, builder.RunOptions{Threads: opts.Threads})
	if err != nil {
		return nil, err
	}
	if evidence == set {
		trial.Unflatter(probabilities)
	}
	set = set.WithClasses(m.Classes)
	return &Evaluation{opts.Data, split, scoreOf(train.Tally(probabilities, set), set)}, nil
}

// open reads the data that is named, or else a run's own as the run did.
func (o *EvalOptions) open(ctx context.Context, model string, m *graph.Model) (*dataset.Data, error) {
	reading := o.dataOptions(m, 0)
	if run, err := Open(model); err == nil && o.Data == "" {
		was := run.Settings
		o.Data, reading.Seed, reading.Limit = was.Data, was.Seed, cmp.Or(o.Limit, was.Limit)
		reading.Layout, reading.LabelColumn = cmp.Or(o.Layout, was.Layout), cmp.Or(o.LabelColumn, was.LabelColumn)
	}
	if old := format1.SplitOf(m); old.HeldOut != "" { // only the same reading finds its split again
		reading.Seed, reading.Limit = old.Seed, cmp.Or(reading.Limit, old.Limit)
	} else {
		reading.Classes = m.Classes
	}
	return openSource(ctx, o.Data, o.FS, reading, o.Observer)
}

// chooseSamples returns those to test on, and what to call them.
func (o EvalOptions) chooseSamples(ctx context.Context, m *graph.Model, data *dataset.Data) (split string, set *dataset.Set, err error) {
	splits := map[string]*dataset.Set{"test": data.Test, "val": data.Val, "train": data.Train, "all": data.Train}
	for _, name := range []string{"test", "val", "all"} {
		if splits[name].Len() > 0 {
			split = cmp.Or(o.Split, split, name)
		}
	}
	if split == "test" && data.Test.Len()+data.Val.Len() == 0 {
		split = "all"
	}
	if set, err = splits[split].Identify(ctx, o.Threads); err != nil || set.Len() == 0 {
		return "", nil, cmp.Or(err, fmt.Errorf("%s has no labelled samples to evaluate on, in the split %s", cmp.Or(o.Data, "the data"), cmp.Or(split, "test or any other")))
	}
	remembered, err := memory.Of(m)
	if split == "all" {
		remembered, err = format1.Memory(ctx, m, data.Train, o.Observer.say)
	}
	if err != nil || split == "train" {
		return split, set, err
	}
	fresh := remembered.Labelled.Unknown(set)
	if split == "all" && fresh.Len() < set.Len() {
		if set, _, err = set.FindFamilies(ctx, o.Threads); err != nil {
			return "", nil, err
		}
		split, fresh = "held-out", remembered.Labelled.Unknown(set)
	}
	if unseen := remembered.Unlabelled.Unknown(fresh); unseen.Len() > 0 {
		fresh = unseen
	} else if fresh.Len() > 0 {
		o.Observer.say("the model has seen these samples, but never their labels: new ones may score a little worse")
	} else {
		return "", nil, fmt.Errorf("the model has learned from all %d labelled samples, so they cannot measure its error: "+
			"name other data, or see the error that training reported", set.Len())
	}
	if fresh.Len() < set.Len() {
		o.Observer.note("left out %d samples that the model has learned from", set.Len()-fresh.Len())
	}
	return split, fresh, nil
}
