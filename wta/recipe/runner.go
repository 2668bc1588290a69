package recipe

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
)

// Runner does a recipe's stages, from where its State has got to.
type Runner struct {
	Recipe Recipe
	Samples
	Env
	*State
	// Save, unless it is nil, is called after each stage, at intervals of
	// SaveEvery within one, and when a cancellation or divergence ends the run.
	Save      func(*State) error
	SaveEvery time.Duration
	// Test is called at Curve steps, closer together at the start, to add to their metrics.
	Test  func(ctx context.Context, m *graph.Model, metric *Metric) error
	Curve int

	saved, ticked, deadline time.Time
	loop                    *train.Loop
}

func (r *Runner) work() *Work {
	w := &Work{Samples: r.Samples, Env: r.Env, History: &r.History, Findings: r.Findings, Solved: r.Solved}
	w.Found = func(f *Findings, solved *graph.Model) { r.Findings, r.Solved = f, solved }
	if r.Training.Step > 0 {
		w.Resume = new(r.Training)
	}
	if r.Group.Leads() {
		w.Hooks = []train.Hook{r.afterStep, r.reporting("fine-tune")}
	}
	return w
}

func (r *Runner) stagesLeft() ([]Stage, error) {
	if r.Finished {
		return nil, nil
	}
	stages, err := r.Recipe.Stages(r.Last)
	return stages[min(max(r.Done, 0), len(stages)):], err
}

// Estimate returns roughly how long the rest will take, or why it cannot be done.
func (r *Runner) Estimate(ctx context.Context) (time.Duration, error) {
	stages, err := r.stagesLeft()
	w, total := r.work(), 0.0
	w.Group, w.Progress, w.Note = cluster.Group{}, nil, nil
	for i := 0; i < len(stages) && err == nil; i++ {
		var seconds float64
		seconds, err = stages[i].Estimate(ctx, r.Last, w)
		total += seconds / float64(max(r.Group.Size, 1))
	}
	return time.Duration(min(total, 1e9) * float64(time.Second)), err
}

// Run returns the best model. After an error, the State holds the best so far.
func (r *Runner) Run(ctx context.Context) (*graph.Model, error) {
	r.saved = time.Now()
	err := r.doAll(ctx)
	if errors.Is(err, train.ErrDiverged) {
		r.Diverged = err.Error()
	}
	if err == nil { // the optimizer's state is of no more use
		r.Finished = true
		r.Training, r.FinalFilters = train.State{Step: r.Training.Step}, r.Model().FirstFilters()
	} else if r.Diverged == "" && ctx.Err() == nil {
		return nil, err
	}
	if err = errors.Join(err, r.save()); err != nil {
		return nil, err
	}
	return r.Model(), nil
}

func (r *Runner) doAll(ctx context.Context) error {
	for {
		stages, err := r.stagesLeft()
		if err != nil || len(stages) == 0 {
			return err
		}
		if _, trains := stages[0].(finetune); trains && !r.deadline.IsZero() && !r.Timed {
			err = r.settleSteps(ctx)
		} else {
			err = r.do(ctx, stages[0])
		}
		if err != nil {
			return err
		}
	}
}

func (r *Runner) do(ctx context.Context, stage Stage) error {
	if _, trains := stage.(finetune); trains && r.Metrics == nil && r.Curve > 0 {
		if err := r.record(ctx, &train.Loop{Steps: max(r.Recipe.Finetune.Steps, 1)},
			func() *graph.Model { return r.Last }); err != nil {
			return err
		}
	}
	r.loop, r.ticked = nil, time.Now()
	model := &r.Last
	if _, last := stage.(finish); last { // the last weights stay as training left them
		r.Best, model = cmp.Or(r.Best, r.Last), &r.Best
	}
	m, err := stage.Run(ctx, *model, r.work())
	if r.loop != nil {
		r.Training = *r.loop.State()
	}
	if err != nil {
		return err
	}
	if *model, r.Done = m, r.Done+1; r.loop == nil {
		r.PretrainSeconds += time.Since(r.ticked).Seconds()
	}
	return r.save()
}

func (r *Runner) save() error {
	if r.saved = time.Now(); r.Save == nil {
		return nil
	}
	return r.Save(r.State)
}

func (r *Runner) afterStep(ctx context.Context, l *train.Loop) error {
	r.FinetuneSeconds += time.Since(r.ticked).Seconds()
	defer func() { r.ticked = time.Now() }()
	r.loop, r.LossSum = l, r.LossSum+l.Loss
	// A resumed run starts after this step, so its record cannot be left out.
	err := r.record(context.WithoutCancel(ctx), l, l.Model)
	if err != nil || r.Save == nil || l.Step == l.Steps || time.Since(r.saved) < r.SaveEvery {
		return err
	}
	r.Last, r.Training = l.Model(), *l.State()
	return r.save()
}
