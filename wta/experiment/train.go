package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/format1"
)

// Result is the outcome of a finished run.
type Result struct {
	// Run is the run's folder.
	Run string `json:"run"`
	// Score is that of the best weights, which are those after BestStep.
	Score
	BestStep int `json:"best_step"`
	// Counts says how many samples served each purpose.
	Counts Counts `json:"samples"`
	// The seconds count the steps and their batching, not evaluation or saving.
	PretrainSeconds float64 `json:"pretrain_seconds"`
	FinetuneSeconds float64 `json:"finetune_seconds"`
	// DeadFilters counts, over all Layers, those that won nothing after pretraining.
	DeadFilters int          `json:"dead_filters"`
	Layers      []wta.Report `json:"layers"`
	KernelTier  string       `json:"kernel_tier"`
	Recipe      Recipe       `json:"recipe"`
}

// StoppedError says that a run ended early, with its folder in order. It can be
// resumed if the cause has passed, as a cancellation or a full disk may.
type StoppedError struct {
	Run string
	Err error
}

func (e *StoppedError) Error() string { return e.Err.Error() }

func (e *StoppedError) Unwrap() error { return e.Err }

// job is a run that is being written.
type job struct {
	Run
	checkpoint
	sets    sets
	release func() // unlocks the folder
	saved   time.Time
}

// Train pretrains, fine-tunes and tests a classifier, and keeps it in a run
// folder. When ctx is cancelled it saves the run and returns a [*StoppedError].
func Train(ctx context.Context, settings Settings) (*Result, error) {
	j := &job{Run: Run{Format: runFormat, Settings: settings}}
	defer j.close()
	if !settings.Group.Leads() {
		return &Result{}, j.follow(context.WithoutCancel(ctx))
	}
	if err := j.prepare(ctx); err != nil || j.Result != nil {
		return j.Result, err
	}
	err := j.learn(ctx)
	if errors.Is(err, train.ErrDiverged) {
		j.Diverged = err.Error()
	}
	if err != nil && (j.Diverged != "" || ctx.Err() != nil) {
		err = errors.Join(err, j.saveAll())
	}
	if err != nil {
		return nil, &StoppedError{j.Dir, err}
	}
	return j.Result, nil
}

func (j *job) close() {
	j.sets.close()
	if j.release != nil {
		j.release()
	}
}

// prepare does all that precedes learning. A new run's folder is made last, so
// that a mistake leaves nothing behind.
func (j *job) prepare(ctx context.Context) (err error) {
	s := &j.Settings
	var earlier *Run
	if err = s.check(); err == nil && s.Resume {
		earlier, err = j.reopen()
	}
	if err == nil && earlier == nil && s.Group.Leads() {
		err = checkVacant(s.Run)
	}
	if err != nil {
		return err
	}
	s.Threads = cmp.Or(s.Threads, runtime.GOMAXPROCS(0))
	if err := j.plan(ctx, earlier); err != nil {
		return err
	}
	if err := checkRanks(s.Group, j.Fingerprint, j.Recipe, s.Seed, s.Threads, j.Pretrained, j.Training.Step); err != nil {
		return err
	}
	if earlier != nil {
		if j.Dir, j.Result = s.Run, earlier.Result; j.Result != nil {
			s.Observer.note("%s has already finished", s.Run)
			return nil
		}
		s.Observer.note("resuming %s after %d pretrained layers and %d steps", s.Run, j.Pretrained, j.Training.Step)
	}
	if !s.Group.Leads() {
		return nil
	}
	if j.Estimate, err = j.estimate(ctx); err == nil && earlier == nil {
		err = j.create()
	}
	if err == nil && s.Observer.Plan != nil {
		s.Observer.Plan(j.Plan)
	}
	return err
}

// plan reads the data, and settles the recipe and the model.
func (j *job) plan(ctx context.Context, earlier *Run) (err error) {
	s := j.Settings
	var m *graph.Model
	if s.From != "" {
		if m = j.last; m == nil {
			if m, err = openClassifier(s.From, ModelOptions{Reading: s.Reading, Pixels: s.Pixels, Classes: s.Classes, Observer: s.Observer}); err != nil {
				return err
			}
		}
	}
	if err := j.sets.load(ctx, s, m, earlier); err != nil {
		return err
	}
	labelled := j.sets.train
	if earlier != nil {
		j.Recipe = earlier.Recipe
	} else if j.Recipe, err = s.resolve(problem{shape: labelled.Shape, signal: labelled.Signal, classes: len(labelled.Classes),
		labelled: labelled.Len(), guessable: j.sets.guessable.Len(), imported: s.From != ""}); err != nil {
		return err
	}
	if earlier != nil && earlier.Format == 1 {
		j.Fingerprint, err = format1.Fingerprint(ctx, j.sets.train, j.sets.val, j.sets.test, j.sets.pool)
	} else {
		err = j.sets.setValidationAside(ctx, j.Recipe, s)
		j.Fingerprint, j.Inherited = dataset.Fingerprint(j.sets.train, j.sets.val, j.sets.test, j.sets.pool), j.sets.memory
	}
	if err != nil {
		return err
	}
	if earlier != nil && (j.Fingerprint != earlier.Fingerprint || !slices.Equal(labelled.Classes, earlier.Classes)) {
		return fmt.Errorf("the samples or labels are not those that %s started with: restore them, or start a new run", s.Run)
	}
	j.Shape, j.Classes, j.KernelTier, j.Threads = labelled.Shape, labelled.Classes, builder.KernelTier(), s.Threads
	j.TestFingerprint = dataset.Fingerprint(j.sets.test.WithoutLabels())
	j.Ranks = max(s.Group.Size, 1)
	j.Train, j.Validation, j.Test, j.Pool = j.sets.train.Len(), j.sets.val.Len(), j.sets.test.Len(), j.sets.pool.Len()
	if j.last == nil {
		if j.last, err = j.firstModel(ctx, m); err != nil {
			return err
		}
		j.StartFilters = firstFilters(j.last)
	}
	j.Parameters = j.last.ParameterCount()
	for _, set := range []**dataset.Set{&j.sets.train, &j.sets.val, &j.sets.test} {
		*set = (*set).WithClasses(j.last.Classes)
	}
	return nil
}

// create makes and locks the folder of a new run.
func (j *job) create() (err error) {
	record := j.Run
	record.Settings = j.Settings.portable()
	j.Dir, j.release, err = createFolder(j.Settings.Run, "train", recordFile, record)
	return err
}

func (j *job) learn(ctx context.Context) error {
	j.saved = time.Now()
	for _, phase := range []func(context.Context) error{j.pretrain, j.finetune, j.finish} {
		if err := phase(ctx); err != nil {
			return err
		}
	}
	return nil
}

// finish tests the chosen weights. The result is written last, as the mark of a
// finished run.
func (j *job) finish(ctx context.Context) error {
	r := &Result{Run: j.Dir, BestStep: j.Training.Step, PretrainSeconds: j.PretrainSeconds, FinetuneSeconds: j.FinetuneSeconds,
		Layers: append([]wta.Report{}, j.Layers...), KernelTier: j.KernelTier, Recipe: j.Recipe, Counts: Counts{j.Train, j.Validation, j.Test, j.Pool}}
	for _, layer := range j.Layers {
		r.DeadFilters += layer.Dead
	}
	if j.best != nil {
		r.BestStep = j.Candidate
	}
	// The optimizer's state is of no more use.
	j.Training, j.FinalFilters = train.State{Step: j.Training.Step}, firstFilters(j.chosen())
	if err := j.saveAll(); err != nil {
		return err
	}
	test := cmp.Or(j.sets.test, j.sets.train.Subset(nil))
	probabilities, err := train.Probabilities(ctx, j.chosen(), test, builder.RunOptions{Threads: j.Threads})
	if errors.Is(err, train.ErrNotFinite) {
		return fmt.Errorf("%w (%w): lower the learning rate from %g, or check the scale of the data", train.ErrDiverged, err, j.Recipe.Finetune.Rate)
	}
	if err == nil {
		e := train.Tally(probabilities, test)
		r.Score = scoreOf(e, test)
		err = cmp.Or(j.folder().writeCSV(confusionFile, confusionTable(r.Score)), j.writeReport(r, e.Predictions))
	}
	if err == nil {
		err = j.folder().writeJSON(resultFile, r)
	}
	j.Result = r
	return err
}

// Counts are the sizes of a run's sets. Each label is counted once.
type Counts struct {
	Train      int `json:"train"`
	Validation int `json:"validation"`
	Test       int `json:"test"`
	Pool       int `json:"pool"`
}
