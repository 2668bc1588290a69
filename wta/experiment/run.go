package experiment

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/runstore"
	"github.com/wtaonnx/wtaonnx/wta/internal/memory"
	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

const (
	// Runs is the folder in which runs are made and looked for by default.
	Runs = runstore.Runs
	// ReportFile is the page, in the folder of a finished run or comparison, that shows it.
	ReportFile = runstore.ReportFile
)

// Run is a run folder, finished or not.
type Run struct {
	Format   int      `json:"format"`
	Settings Settings `json:"settings"`
	Plan
	// Fingerprint identifies the samples and labels that the run uses.
	Fingerprint string `json:"fingerprint"`
	// Inherited is what the model that the run started from had learned.
	Inherited memory.Memory `json:"inherited,omitzero"`
	// Result is nil until the run has finished.
	Result *Result `json:"-"`
}

// Plan is what a run is going to do.
type Plan struct {
	// Dir is the run's folder.
	Dir    string        `json:"-"`
	Recipe recipe.Recipe `json:"recipe"`
	// Shape is one sample's, and Classes names the data's.
	Shape   []int    `json:"shape"`
	Classes []string `json:"classes"`
	// Train and Validation count the labels used. Pool counts the samples that
	// are learned from without labels.
	Train      int `json:"train_samples"`
	Validation int `json:"validation_samples"`
	Test       int `json:"test_samples"`
	Pool       int `json:"pool_samples"`
	// TestFingerprint identifies the test samples.
	TestFingerprint string `json:"test_fingerprint"`

	Parameters int    `json:"parameters"`
	KernelTier string `json:"kernel_tier"`
	Threads    int    `json:"-"`
	Ranks      int    `json:"-"`
	// Estimate is roughly how long the rest of the run will take.
	Estimate time.Duration `json:"-"`
}

// Facts describes the data and the recipe to a person, as names and their values.
func (p Plan) Facts() [][2]string {
	return append([][2]string{
		{"data", fmt.Sprintf(
			"%s, %d classes; %d labels to train on, %d to validate, %d to test; %d samples to learn from without "+
				"labels",
			graph.FormatShape(p.Shape), len(p.Classes), p.Train, p.Validation, p.Test, p.Pool)},
		{"network", fmt.Sprintf("%s (%d parameters)", cmp.Or(p.Recipe.Arch.String(), "imported"), p.Parameters)},
	}, p.Recipe.Facts()...)
}

// Result is the outcome of a finished run.
type Result struct {
	// Run is the run's folder.
	Run string `json:"run"`
	// Score is that of the best weights, which are those after BestStep.
	Score
	// CrossValidated is set where all labels were learned from, and Score is an estimate from leaving each out in turn.
	CrossValidated bool `json:"cross_validated"`
	// Choices says what the labels chose and why, in a line each.
	Choices  []string `json:"choices,omitempty"`
	BestStep int      `json:"best_step"`
	Counts   Counts   `json:"samples"`
	// The seconds count the steps and their batching, not evaluation or saving.
	PretrainSeconds float64 `json:"pretrain_seconds"`
	FinetuneSeconds float64 `json:"finetune_seconds"`
	// DeadFilters counts, over all Layers, those that won nothing after pretraining.
	DeadFilters int           `json:"dead_filters"`
	Layers      []wta.Report  `json:"layers"`
	KernelTier  string        `json:"kernel_tier"`
	Recipe      recipe.Recipe `json:"recipe"`
}

// MarshalJSON writes the errors as null where no sample measured them.
func (r Result) MarshalJSON() ([]byte, error) {
	type plain Result
	if r.Samples > 0 {
		return json.Marshal(plain(r))
	}
	return json.Marshal(struct {
		plain
		Error         *float64 `json:"test_error"`
		BalancedError *float64 `json:"balanced_error"`
	}{plain: plain(r)})
}

// Score is how well a model classifies a test set.
type Score = train.Score

// Counts are the sizes of a run's sets. Each label is counted once.
type Counts struct {
	Train      int `json:"train"`
	Validation int `json:"validation"`
	Test       int `json:"test"`
	Pool       int `json:"pool"`
}

// Open reads the run in a folder. A run may be read while it is being written.
func Open(dir string) (*Run, error) {
	r := &Run{Dir: dir}
	if err := r.folder().ReadRecord(runstore.RecordFile, r); err != nil {
		return nil, err
	}
	if err := r.folder().ReadJSON(runstore.ResultFile, &r.Result); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if r.Result != nil {
		r.Result.Run, r.Result.Counts = dir, r.counts()
		if r.Format == 1 {
			r.Result.Interval = train.Interval(r.Result.Error, float64(r.Result.Samples))
		} else {
			r.Recipe = r.Result.Recipe
		}
	}
	return r, nil
}

// Newest returns the run in [Runs] that finished last.
func Newest() (string, error) {
	if dir := runstore.Newest(runstore.RecordFile, runstore.ResultFile, true); dir != "" {
		return dir, nil
	}
	return "", fmt.Errorf("there is no finished run in %s: train one, or name its folder", Runs)
}

// Model returns the run's best weights or, if it has not finished, the best so far.
func (r *Run) Model() (*graph.Model, error) {
	state, err := r.folder().Load()
	if err != nil {
		return nil, err
	}
	return state.Model(), nil
}

// History returns what the run had done by its latest checkpoint.
func (r *Run) History() (*recipe.History, error) {
	state, err := r.folder().Load()
	if err != nil {
		return nil, err
	}
	return &state.History, nil
}

func (p Plan) folder() runstore.Folder { return runstore.Folder(p.Dir) }

func (p Plan) counts() Counts { return Counts{p.Train, p.Validation, p.Test, p.Pool} }
