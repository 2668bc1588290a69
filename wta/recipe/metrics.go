package recipe

import (
	"context"
	"errors"
	"math"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
)

// A run has about this many metrics, and validates at this many of them.
const metricCount, validationCount = 100, 10

// record adds a metric if one is due after the step.
func (r *Runner) record(ctx context.Context, l *train.Loop, model func() *graph.Model) (err error) {
	due := func(times int) bool { return l.Step > 0 && l.Step*times/l.Steps != (l.Step-1)*times/l.Steps }
	point := func(step int) int { return int(float64(r.Curve) * math.Sqrt(float64(step)/float64(l.Steps))) }
	test := r.Curve > 0 && r.Test != nil && (l.Step == 0 || point(l.Step) != point(l.Step-1))
	if !test && !due(metricCount) {
		return nil
	}
	steps := l.Step
	if len(r.Metrics) > 0 {
		steps -= r.Metrics[len(r.Metrics)-1].Step
	}
	metric := Metric{Step: l.Step, Seconds: r.FinetuneSeconds, Loss: r.LossSum / float64(max(steps, 1)), Rate: l.Rate}
	if r.Val.Len() > 0 && due(validationCount) {
		var e *train.Evaluation
		if e, err = train.Evaluate(ctx, model(), r.Val, builder.RunOptions{Threads: r.Threads}); err == nil {
			metric.Validation = &Measure{e.Error, e.BalancedError, e.Loss}
			r.consider(model(), l.Step, l.Step == l.Steps, e.BalancedError)
		}
	}
	if test && err == nil {
		err = r.Test(ctx, model(), &metric)
	}
	// Training itself stops at such weights, and goes back to good ones.
	if err != nil && !errors.Is(err, train.ErrNotFinite) {
		return err
	}
	r.Metrics, r.LossSum = append(r.Metrics, metric), 0
	return nil
}

// consider keeps the weights with the lowest validation error. The schedule
// anneals, so in the end the last weights win unless those are clearly better.
func (r *Runner) consider(m *graph.Model, step int, last bool, balancedError float64) {
	if r.Candidate == 0 || balancedError <= r.CandidateError {
		r.Best, r.Candidate, r.CandidateError = m.Clone(), step, balancedError
	}
	if last && !train.ClearlyBetter(r.CandidateError, balancedError, r.Val) {
		r.Best, r.Candidate = nil, step
	}
}
