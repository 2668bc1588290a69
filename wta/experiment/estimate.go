package experiment

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// stopwatch times the first few steps of something.
type stopwatch struct{ ticks []time.Time }

var errTimed = errors.New("enough steps are timed")

// tick marks the end of a step, and returns errTimed once there are enough.
func (w *stopwatch) tick() error {
	w.ticks = append(w.ticks, time.Now())
	if len(w.ticks) > 8 || time.Since(w.ticks[0]) > 100*time.Millisecond {
		return errTimed
	}
	return nil
}

// seconds returns the median time of a step. The first, which sets up, is left out.
func (w *stopwatch) seconds() float64 {
	var steps []float64
	for i := 1; i < len(w.ticks); i++ {
		steps = append(steps, w.ticks[i].Sub(w.ticks[i-1]).Seconds())
	}
	if steps == nil {
		return 0
	}
	slices.Sort(steps)
	return steps[len(steps)/2]
}

// estimate times a few real steps on a copy of the model. That also shows,
// before a folder is made, whether the model can be trained at all.
func (j *job) estimate(ctx context.Context) (time.Duration, error) {
	inference, err := j.timeInference(ctx)
	if err != nil {
		return 0, err
	}
	pretraining, err := j.timePretraining(ctx, inference)
	if err != nil {
		return 0, err
	}
	opts := j.Recipe.Finetune
	steps := max(opts.Steps-j.Training.Step, 0)
	step, err := j.timeStep(ctx, steps)
	samples := j.Test*(1+min(j.Settings.Curve, steps)) + validationCount*j.Validation + steps*opts.SelfTraining.Batch
	if opts.Frozen != "" {
		samples += j.Train
	}
	seconds := (pretraining+step*float64(steps))/float64(j.Ranks) + inference*float64(samples)
	return time.Duration(min(seconds, 1e9) * float64(time.Second)), err
}

// timeInference returns the seconds for one sample.
func (j *job) timeInference(ctx context.Context) (float64, error) {
	network, err := builder.Compile(j.last, builder.RunOptions{Threads: j.Threads})
	samples := j.sets.pool.Spread(32)
	var w stopwatch
	for range 3 {
		if err == nil {
			err = errors.Join(network.Each(ctx, samples, func([]float32) {}), w.tick())
		}
	}
	if errors.Is(err, errTimed) {
		err = ctx.Err()
	}
	return w.seconds() / float64(samples.Len()), err
}

func (j *job) timeStep(ctx context.Context, steps int) (float64, error) {
	opts, err := j.finetuneOptions()
	if err != nil || steps == 0 {
		return 0, err
	}
	if opts.Frozen != "" {
		if _, err := j.last.Select(opts.Frozen); err != nil {
			return 0, usage.Mark(err)
		}
	}
	var w stopwatch
	opts.Group, opts.Resume = cluster.Group{}, nil
	opts.Hooks = []train.Hook{func(context.Context, *train.Loop) error { return w.tick() }}
	// With one batch of samples, frozen layers cost no more here than in a step.
	err = train.Fit(ctx, j.last.Clone(), j.sets.train.Spread(opts.Batch), opts)
	if errors.Is(err, errTimed) || errors.Is(err, train.ErrDiverged) {
		err = nil
	}
	return w.seconds(), err
}

func (j *job) timePretraining(ctx context.Context, inference float64) (seconds float64, err error) {
	layers, err := j.layersToPretrain()
	if err != nil || j.Recipe.Rule == noRule {
		return 0, err
	}
	if j.Recipe.PretrainSteps == 0 {
		return j.countPretraining(layers, inference)
	}
	opts, err := j.pretrainOptions()
	opts.Group = cluster.Group{}
	for _, layer := range layers {
		var w stopwatch
		timed, stop := context.WithCancel(ctx)
		opts.Layers, opts.Progress = only(j.last, layer), func(string, int, int) {
			if w.tick() != nil {
				stop()
			}
		}
		// The run itself reports a failure, at no more cost.
		_, _ = wta.Pretrain(timed, j.last.Clone(), j.sets.pool, opts)
		stop()
		seconds += w.seconds() * float64(opts.Steps)
	}
	return seconds, errors.Join(err, ctx.Err())
}

// countPretraining guesses how long a rule takes to converge, from its
// arithmetic and the rate at which inference does its own.
func (j *job) countPretraining(layers []graph.Layer, inference float64) (float64, error) {
	d, err := builder.Describe(j.last, j.last.Output)
	perSample, products := 1.0, 0.0
	for _, l := range j.last.Layers() {
		perSample += float64(graph.Size(d.Shapes[l.Output()])) * float64(len(l.Weight.Floats)/l.Filters())
	}
	const patches, passes = 20_000, 30
	for _, l := range layers {
		size := float64(len(l.Weight.Floats) / l.Filters())
		products += patches*size*(passes*float64(l.Filters())+2*size) + 20*size*size*size + 2000*perSample
	}
	return products * inference / perSample, err
}
