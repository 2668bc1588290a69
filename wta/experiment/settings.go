package experiment

import (
	"cmp"
	"io/fs"
	"time"

	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/runstore"
	"github.com/wtaonnx/wtaonnx/wta/internal/feed"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
	"github.com/wtaonnx/wtaonnx/wta/recipe"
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
		return usage.Errorf("the labels (%d), the points of the curve (%d) and the time between checkpoints (%v) "+
			"cannot be negative", s.Labels, s.Curve, s.CheckpointEvery)
	case s.From != "" && s.Arch != "":
		return usage.Errorf("give either a network to build or a model to start from, not both")
	case s.From == "" && s.Given() && !s.Resume:
		return usage.Errorf("the scale, mean, deviation and BGR describe the input of an imported model, and none " +
			"is given")
	}
	return cmp.Or(s.Choices.Check(), s.Reading.check(s.Threads), s.Pixels.Check())
}

// UsageError is a mistake in the settings, rather than in a file. Its field Err is the cause.
type UsageError = usage.Error

// Pixels says what an imported model expects, which its file rarely states: it
// receives (value × Scale − Mean) / Deviation, for values in 0..1, and blue first
// with BGR. If nothing is given or stated and labels are at hand, the usual conventions are tried.
type Pixels = feed.Pixels

// Choices override parts of the recipe that a preset or the data suggests.
type Choices = recipe.Choices

// continuing returns the earlier settings, with those of s that may change.
func (s Settings) continuing(kept Settings) Settings {
	kept.Data, kept.Unlabeled, kept.Threads = cmp.Or(s.Data, kept.Data), cmp.Or(s.Unlabeled, kept.Unlabeled),
		cmp.Or(s.Threads, kept.Threads)
	kept.Samples, kept.FS, kept.Group, kept.Observer = s.Samples, s.FS, s.Group, s.Observer
	kept.Run, kept.Resume, kept.CheckpointEvery = s.Run, true, s.CheckpointEvery
	return kept
}

// portable returns the settings with paths that are good from any folder.
func (s Settings) portable() Settings {
	s.Data, s.Unlabeled, s.From = runstore.Absolute(s.Data), runstore.Absolute(s.Unlabeled), runstore.Absolute(s.From)
	return s
}
