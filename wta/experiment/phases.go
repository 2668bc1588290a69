package experiment

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

func (j *job) pretrainOptions() (wta.Options, error) {
	r := j.Recipe
	rule, err := wta.RuleNamed(r.Rule)
	return wta.Options{Rule: rule, Layers: r.Layers, Steps: r.PretrainSteps, Rate: r.PretrainRate, Unscaled: r.Unscaled,
		KeepGraph: j.Settings.From != "", Seed: j.Settings.Seed, Threads: j.Threads, Group: j.Settings.Group}, err
}

// layersToPretrain returns those that are not done yet.
func (j *job) layersToPretrain() ([]graph.Layer, error) {
	layers, err := wta.Layers(j.last, j.Recipe.Layers)
	return layers[min(max(j.Pretrained, 0), len(layers)):], usage.Mark(err)
}

// only returns the choice of layers that means just this one.
func only(m *graph.Model, layer graph.Layer) string {
	if strings.ContainsAny(layer.Name, ", ") {
		return strconv.Itoa(1 + slices.IndexFunc(m.Layers(), func(l graph.Layer) bool { return l.Name == layer.Name }))
	}
	return layer.Name
}

// eachLayer pretrains the layers that are left, one at a time.
func (j *job) eachLayer(ctx context.Context, done func([]wta.Report) error) error {
	opts, err := j.pretrainOptions()
	if err != nil {
		return err
	}
	layers, err := j.layersToPretrain()
	opts.Progress = j.Settings.Observer.pretraining
	for _, layer := range layers {
		start := time.Now()
		opts.Layers = only(j.last, layer)
		reports, err := wta.Pretrain(ctx, j.last, j.sets.pool, opts)
		if err != nil {
			return err
		}
		j.PretrainSeconds += time.Since(start).Seconds()
		if err := done(reports); err != nil {
			return err
		}
	}
	return err
}

func (j *job) pretrain(ctx context.Context) error {
	return j.eachLayer(ctx, func(reports []wta.Report) error {
		j.Pretrained, j.Layers, j.PretrainedFilters = j.Pretrained+1, append(j.Layers, reports...), firstFilters(j.last)
		return j.save()
	})
}

func (j *job) finetuneOptions() (train.Options, error) {
	opts := j.Recipe.Finetune
	opts.Unlabeled, opts.Seed, opts.Threads, opts.Group = j.sets.guessable, j.Settings.Seed, j.Threads, j.Settings.Group
	if j.Training.Step > 0 {
		opts.Resume = new(j.Training)
	}
	competition, err := j.pretrainOptions()
	if j.Recipe.MixEvery > 0 {
		opts.Hooks = []train.Hook{wta.Mix(j.sets.pool, j.Recipe.MixEvery, competition)}
	}
	return opts, err
}

func (j *job) finetune(ctx context.Context) error {
	opts, err := j.finetuneOptions()
	if err != nil || j.Training.Step >= opts.Steps {
		return err
	}
	if j.Metrics == nil && j.Settings.Curve > 0 {
		if err := j.record(ctx, &train.Loop{Steps: opts.Steps}, func() *graph.Model { return j.last }); err != nil {
			return err
		}
	}
	var loop *train.Loop
	since := time.Now()
	opts.Hooks = append(opts.Hooks, func(ctx context.Context, l *train.Loop) (err error) {
		j.FinetuneSeconds += time.Since(since).Seconds()
		defer func() { since = time.Now() }()
		loop, j.LossSum = l, j.LossSum+l.Loss
		// A resumed run starts after this step, so its record cannot be left out.
		if err := j.record(context.WithoutCancel(ctx), l, l.Model); err != nil {
			return err
		}
		if l.Step == l.Steps || time.Since(j.saved) < cmp.Or(j.Settings.CheckpointEvery, 30*time.Second) {
			return nil
		}
		j.last, j.Training = l.Model(), *l.State()
		return j.save()
	}, j.Settings.Observer.finetuning("fine-tune"))
	err = train.Fit(ctx, j.last, j.sets.train, opts)
	if loop != nil {
		j.Training = *loop.State()
	}
	return err
}

// A run has about this many metrics, and validates at this many of them.
const metricCount, validationCount = 100, 10

// record adds a metric if one is due after the step.
func (j *job) record(ctx context.Context, l *train.Loop, model func() *graph.Model) (err error) {
	due := func(times int) bool { return l.Step > 0 && l.Step*times/l.Steps != (l.Step-1)*times/l.Steps }
	point := func(step int) int { return int(float64(j.Settings.Curve) * math.Sqrt(float64(step)/float64(l.Steps))) }
	test := j.Settings.Curve > 0 && j.Test > 0 && (l.Step == 0 || point(l.Step) != point(l.Step-1))
	if !test && !due(metricCount) {
		return nil
	}
	steps := l.Step
	if len(j.Metrics) > 0 {
		steps -= j.Metrics[len(j.Metrics)-1].Step
	}
	metric := Metric{Step: l.Step, Seconds: j.FinetuneSeconds, Loss: j.LossSum / float64(max(steps, 1)), Rate: l.Rate}
	if j.sets.val.Len() > 0 && due(validationCount) {
		if metric.Validation, err = measure(ctx, model(), j.sets.val, j.Threads); err == nil {
			j.consider(model(), l.Step, metric.Validation.BalancedError)
		}
	}
	if test && err == nil {
		if metric.Test, err = measure(ctx, model(), j.sets.test, j.Threads); err == nil {
			metric.Probabilities, err = probabilities(ctx, model(), j.sets.test.Spread(max(2000/len(j.sets.test.Classes), 10)), j.Threads)
		}
	}
	// Training itself stops at such weights, and goes back to good ones.
	if err != nil && !errors.Is(err, train.ErrNotFinite) {
		return err
	}
	j.Metrics, j.LossSum = append(j.Metrics, metric), 0
	return nil
}

// consider keeps the weights with the lowest validation error. The schedule
// anneals, so in the end the last weights win unless those are clearly better.
func (j *job) consider(m *graph.Model, step int, balancedError float64) {
	if j.best == nil || balancedError <= j.CandidateError {
		j.best, j.Candidate, j.CandidateError = m.Clone(), step, balancedError
	}
	if step == j.Recipe.Finetune.Steps && !train.ClearlyBetter(j.CandidateError, balancedError, j.sets.val) {
		j.best = nil
	}
}
