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
	// held-out where the model has learned from the others. Where it has learned from
	// all, this is cross-validated, and the Score is training's estimate, without classes.
	Split string `json:"split"`
	Score
	// Wrong names every sample that got the wrong class, the surest first.
	Wrong []train.Miss `json:"wrong"`
}

// Evaluate tests a classifier, which is an ONNX file or a run folder.
func Evaluate(ctx context.Context, model string, opts EvalOptions) (*Evaluation, error) {
	if !slices.Contains([]string{"", "test", "val", "train"}, opts.Split) {
		return nil, usage.Errorf("no split %q: choose test, val or train", opts.Split)
	}
	m, err := opts.openClassifier(model)
	if err != nil {
		return nil, err
	}
	var open closers
	defer open.close()
	reading := opts.readingFor(model, m)
	data, err := open.data(ctx, opts.Data, opts.FS, reading, opts.Observer)
	if err != nil {
		return nil, err
	}
	split, set, err := opts.chooseSamples(ctx, m, data, reading)
	if remembered, _ := memory.Of(m); errors.Is(err, errAllLearned) && remembered.Estimate != nil {
		opts.Observer.note("%v: this is the estimate from its training", errAllLearned)
		return &Evaluation{opts.Data, "cross-validated", *remembered.Estimate, []train.Miss{}}, nil
	} else if err = cmp.Or(err, opts.checkRemembered(model, m, split)); err != nil {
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
	e := train.Tally(probabilities, set)
	return &Evaluation{opts.Data, split, e.Score(set), e.Wrong(set)}, nil
}

// readingFor says how to read the data. Where none is named, it names a run's own.
func (o *EvalOptions) readingFor(model string, m *graph.Model) dataset.Options {
	reading := o.reading(m, 0)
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
	return reading
}

var errAllLearned = errors.New("the model has learned from all these labels, so they cannot measure its error")

// chooseSamples returns those to test on, and what to call them.
func (o EvalOptions) chooseSamples(ctx context.Context, m *graph.Model, data *dataset.Data,
	reading dataset.Options) (split string, set *dataset.Set, err error) {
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
		return "", nil, cmp.Or(err, fmt.Errorf("%s has no labelled samples to evaluate on, in the split %s",
			cmp.Or(o.Data, "the data"), cmp.Or(split, "test or any other")))
	}
	if split == "all" {
		err = format1.Remember(ctx, m, data.Train, o.Data, reading, o.Observer.say)
	}
	remembered, memoryErr := memory.Of(m)
	if err = cmp.Or(err, memoryErr); err != nil || split == "train" {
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
		return "", nil, fmt.Errorf("%w: name other data, or see the error that training reported", errAllLearned)
	}
	if fresh.Len() < set.Len() {
		o.Observer.note("left out %d samples that the model has learned from", set.Len()-fresh.Len())
	}
	return split, fresh, nil
}

// checkRemembered refuses to test a run of the first format on its own data once its split is lost.
func (o EvalOptions) checkRemembered(model string, m *graph.Model, split string) error {
	remembered, _ := memory.Of(m) // choosing the samples has read it
	if run, err := Open(model); err == nil && split == "all" && remembered.Labelled == nil &&
		sameFile(run.Settings.Data, o.Data) {
		return fmt.Errorf("%s has changed since %s learned from it, and that run kept no list of its samples: "+
			"name other data, or see the error that training reported", o.Data, model)
	}
	return nil
}
