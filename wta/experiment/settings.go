package experiment

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"time"

	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta/internal/feed"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// Settings are the choices for [Train]. Only the data must be given: whatever
// is left zero follows from the data or, on resuming, stays as it was.
type Settings struct {
	// Data is what [dataset.Open] takes. Without it, Samples or else FS is used.
	Data    string        `json:"data,omitempty"`
	Samples *dataset.Data `json:"-"`
	FS      fs.FS         `json:"-"`
	// Unlabeled is more data, whose labels are not read.
	Unlabeled string `json:"unlabeled,omitempty"`
	// Labels keeps this many training labels, those for validation included.
	Labels int `json:"labels,omitempty"`
	Reading

	// From is an ONNX classifier or a run folder to start from.
	From string `json:"from,omitempty"`
	Pixels
	// Classes is that of [ModelOptions].
	Classes []string `json:"classes,omitempty"`
	Choices

	// Curve is the number of times, closer together at the start, that the test
	// error is recorded for a plot. It changes nothing in the model.
	Curve int    `json:"curve,omitempty"`
	Seed  uint64 `json:"seed,omitempty"`
	// Threads is all cores by default.
	Threads int `json:"threads,omitempty"`

	// Group shares the work among its ranks, which all call [Train] alike. Only
	// rank 0 writes, heeds the context and gets a result that is not empty.
	Group cluster.Group `json:"-"`

	// Run is the folder to write: by default a new one in [Runs].
	Run string `json:"-"`
	// Resume continues Run, by default the newest unfinished one in [Runs]. A
	// finished run gives its result again, and one that never began, begins.
	Resume bool `json:"-"`
	// Explicit names, by their JSON keys, settings that are meant although they
	// are zero, such as "seed". Resuming refuses them if the run has others.
	Explicit []string `json:"-"`
	// CheckpointEvery is 30 seconds by default.
	CheckpointEvery time.Duration `json:"-"`
	Observer        Observer      `json:"-"`
}

// Reading says how data is read. The fields are those of [dataset.Options].
type Reading struct {
	// Size is the side of the images or, for a model, of its free dimensions.
	Size        int    `json:"size,omitempty"`
	Signal      bool   `json:"signal,omitempty"`
	Layout      string `json:"layout,omitempty"`
	LabelColumn string `json:"label_column,omitempty"`
	Limit       int    `json:"limit,omitempty"`
}

func (r Reading) options(seed uint64, o Observer) dataset.Options {
	return dataset.Options{Size: r.Size, Signal: r.Signal, Layout: r.Layout, LabelColumn: r.LabelColumn, Limit: r.Limit, Seed: seed,
		Progress: func(stage string, done, total int) { o.progress(Progress{Stage: stage, Done: done, Total: total}) }}
}

// Observer hears what a job does. Any of its functions may be nil.
type Observer struct {
	// Note is told what a user should know, such as files that were skipped.
	Note func(text string)
	// Plan is called once before training, with an estimate of the time.
	Plan func(Plan)
	// Progress is called often, by one goroutine at a time.
	Progress func(Progress)
}

// Progress is how far a stage has come. A stage may end before its Total.
type Progress struct {
	Stage       string
	Done, Total int
	// Loss is the recent mean, in the stages that have one.
	Loss float64
}

func (o Observer) note(format string, args ...any) {
	if o.Note != nil {
		o.Note(fmt.Sprintf(format, args...))
	}
}

func (o Observer) notes(data *dataset.Data) {
	for _, note := range data.Notes {
		o.note("%s", note)
	}
}

func (o Observer) progress(p Progress) {
	if o.Progress != nil {
		o.Progress(p)
	}
}

func (o Observer) pretraining(layer string, step, most int) {
	o.progress(Progress{Stage: "pretrain " + layer, Done: step, Total: most})
}

// finetuning returns a hook that reports the steps of a stage.
func (o Observer) finetuning(stage string) train.Hook {
	var recentLoss float64
	return func(_ context.Context, l *train.Loop) error {
		recentLoss = 0.95*cmp.Or(recentLoss, l.Loss) + 0.05*l.Loss
		o.progress(Progress{stage, l.Step, l.Steps, recentLoss})
		return nil
	}
}

// mostThreads is far above any machine, and far below what would exhaust one.
const mostThreads = 4096

func (r Reading) check(threads int) error {
	switch {
	case min(r.Size, r.Limit) < 0:
		return usage.Errorf("the size (%d) and the limit (%d) cannot be negative", r.Size, r.Limit)
	case threads < 0 || threads > mostThreads:
		return usage.Errorf("%d threads are not between 1 and %d", threads, mostThreads)
	}
	return nil
}

// check finds the mistakes that show without reading any data.
func (s Settings) check() error {
	switch {
	case s.Data == "" && s.Samples == nil && s.FS == nil && !s.Resume:
		return usage.Errorf("no data is given")
	case min(s.Labels, s.Curve, int(s.CheckpointEvery)) < 0:
		return usage.Errorf("the labels (%d), the points of the curve (%d) and the time between checkpoints (%v) cannot be negative", s.Labels, s.Curve, s.CheckpointEvery)
	case s.From != "" && s.Arch != "":
		return usage.Errorf("give either a network to build or a model to start from, not both")
	case s.From == "" && s.Given() && !s.Resume:
		return usage.Errorf("the scale, mean, deviation and BGR describe the input of an imported model, and none is given")
	}
	_, err := s.resolve(problem{shape: []int{1, 28, 28}, classes: 2, labelled: 2, guessable: 2})
	return cmp.Or(err, s.Reading.check(s.Threads), s.Pixels.Check())
}

// UsageError is a mistake in the settings, rather than in a file. Its field Err is the cause.
type UsageError = usage.Error

func (o Observer) say(text string) { o.note("%s", text) }

// Pixels says what an imported model expects, which its file rarely states: it
// receives (value × Scale − Mean) / Deviation, for values in 0..1, and blue first
// with BGR. If nothing is given or stated and labels are at hand, the usual conventions are tried.
type Pixels = feed.Pixels
