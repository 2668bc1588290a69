package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/report"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/runstore"
	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

// StoppedError says that a run ended early, with its folder in order. It can be
// resumed if the cause has passed, as a cancellation or a full disk may.
type StoppedError struct {
	Run string
	Err error
}

func (e *StoppedError) Error() string { return e.Err.Error() }

func (e *StoppedError) Unwrap() error { return e.Err }

// Train pretrains, fine-tunes and tests a classifier, and keeps it in a run
// folder. When ctx is cancelled it saves the run and returns a [*StoppedError].
func Train(ctx context.Context, s Settings) (*Result, error) {
	if !s.Group.Leads() { // it must not stop first, or rank 0 would wait for it instead of saving
		ctx = context.WithoutCancel(ctx)
	}
	var open closers
	defer open.close()
	earlier, err := reopen(&s, &open)
	if err != nil {
		return nil, err
	}
	run, runner, test, err := plan(ctx, s, earlier, &open)
	switch {
	case err != nil:
		return nil, err
	case run.Result != nil:
		s.Observer.note("%s has already finished", s.Run)
		return run.Result, nil
	case !s.Group.Leads():
		if _, err := runner.Run(ctx); !errors.Is(err, train.ErrDiverged) { // rank 0 reports that
			return &Result{}, err
		}
		return &Result{}, nil
	}
	// A new run's folder is made last, so that a mistake leaves nothing behind.
	if run.Estimate, err = runner.Estimate(ctx); err == nil && earlier == nil {
		run.Dir, err = runstore.Create(s.Run, "train", runstore.RecordFile, run, open.add)
	}
	if err != nil {
		return nil, err
	}
	if s.Observer.Plan != nil {
		s.Observer.Plan(run.Plan)
	}
	result, err := learn(ctx, s, run.Plan, runner, test)
	if err != nil {
		return nil, &StoppedError{run.Dir, err}
	}
	return result, nil
}

// learn runs the stages and tests their model. The result is written last, as the mark of a finished run.
func learn(ctx context.Context, s Settings, p Plan, runner *recipe.Runner, test *dataset.Set) (*Result, error) {
	folder, opts := p.folder(), builder.RunOptions{Threads: p.Threads}
	runner.Save, runner.SaveEvery = folder.Save, cmp.Or(s.CheckpointEvery, 30*time.Second)
	if test.Len() > 0 {
		runner.Curve, runner.Test = s.Curve, tester(test, opts)
	}
	m, err := runner.Run(ctx)
	if err == nil || runner.Diverged != "" || ctx.Err() != nil {
		err = errors.Join(err, folder.SaveModels(runner.State))
	}
	if err != nil {
		return nil, err
	}
	p.Recipe = runner.Recipe // a time limit changes the steps
	probabilities, err := train.Probabilities(ctx, m, test, opts)
	if errors.Is(err, train.ErrNotFinite) {
		err = fmt.Errorf("%w (%w): lower the learning rate from %g, or check the scale of the data", train.ErrDiverged,
			err, p.Recipe.Finetune.Rate)
	}
	if err != nil {
		return nil, err
	}
	shown := report.Run{Name: filepath.Base(p.Dir), Facts: p.Facts(), History: &runner.History, Model: m,
		Threads: p.Threads, Test: test, Evaluation: train.Tally(probabilities, test)}
	r := &Result{Run: p.Dir, BestStep: cmp.Or(runner.Candidate, runner.Training.Step), Counts: p.counts(),
		PretrainSeconds: runner.PretrainSeconds, FinetuneSeconds: runner.FinetuneSeconds,
		Layers: append([]wta.Report{}, runner.Layers...), KernelTier: p.KernelTier, Recipe: p.Recipe}
	if f := runner.Findings; f != nil {
		r.Choices, shown.Choices = f.Choices, f.Choices
		shown.Tried, shown.Probabilities = runner.Train.Subset(f.Tried), f.Probabilities
		if r.CrossValidated = test.Len() == 0 && p.Recipe.CrossValidates(); r.CrossValidated {
			shown.Evaluation, shown.Test = f.Estimate(runner.Train, p.Recipe.Finetune.Steps > 0)
		}
	}
	r.Score, shown.CrossValidated = shown.Evaluation.Score(shown.Test), r.CrossValidated
	for _, layer := range r.Layers {
		r.DeadFilters += layer.Dead
	}
	page, err := shown.Page(ctx)
	if err = cmp.Or(err, folder.SaveConfusion(r.Score), page.Write(folder)); err != nil {
		return nil, err
	}
	return r, folder.WriteJSON(runstore.ResultFile, r)
}

// tester returns what adds the test error to a metric, with the outputs for a few fixed samples.
func tester(test *dataset.Set, opts builder.RunOptions) func(context.Context, *graph.Model, *recipe.Metric) error {
	return func(ctx context.Context, m *graph.Model, metric *recipe.Metric) error {
		probabilities, err := train.Probabilities(ctx, m, test, opts)
		if err != nil {
			return err
		}
		e, few := train.Tally(probabilities, test), min(max(2000/len(test.Classes), 10), test.Len())
		metric.Test = &recipe.Measure{Error: e.Error, BalancedError: e.BalancedError, Loss: e.Loss}
		for i := range few {
			metric.Probabilities = append(metric.Probabilities, probabilities[i*test.Len()/few]...)
		}
		return nil
	}
}
