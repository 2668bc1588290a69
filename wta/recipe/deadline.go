package recipe

import (
	"context"
	"time"

	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// fewestTimedSteps is the least that a time limit leaves of fine-tuning, unless it leaves none.
const fewestTimedSteps = 50

// fitInto plans the steps so that a new run takes about the given time.
func (r *Runner) fitInto(ctx context.Context, limit time.Duration) error {
	r.deadline = time.Now().Add(limit - limit/20) // the rest is for finishing
	steps, err := r.stepsInTime(ctx)
	if err == nil && steps == 0 && !r.Recipe.Join && !r.Recipe.Arch.IsZero() {
		return usage.Errorf("%v leaves no time to fine-tune after the stages before it", limit)
	}
	r.Recipe.Finetune.Steps = max(steps, fewestTimedSteps)
	return err
}

// settleSteps corrects that plan just before fine-tuning, when the other stages' time and the augmentation are known.
func (r *Runner) settleSteps(ctx context.Context) error {
	steps, err := r.stepsInTime(ctx)
	if err != nil {
		return err
	}
	if r.TimedSteps = max(steps, fewestTimedSteps); steps < fewestTimedSteps && r.Recipe.Join && !r.Findings.Overtaken {
		r.TimedSteps = 0
	}
	r.Timed, r.Recipe.Finetune.Steps = true, r.TimedSteps
	r.note("fine-tuning: %d steps, for the time that is left", r.TimedSteps)
	return r.Recipe.describe(r.Last, r.Samples, r.Seed)
}

// stepsInTime returns the steps with which the remaining stages would end at the deadline.
func (r *Runner) stepsInTime(ctx context.Context) (int, error) {
	// The trial is long, so that noise in timing the other stages is not charged to its steps.
	const trialSteps, mostSteps = 1_000_000, 1e8
	trial := *r
	var seconds [3]float64
	for i := range 2 {
		trial.Recipe.Finetune.Steps = i * trialSteps
		estimate, err := trial.Estimate(ctx)
		if err != nil {
			return 0, err
		}
		seconds[i] = estimate.Seconds()
	}
	seconds[2] = time.Until(r.deadline).Seconds()
	r.Group.Sum64(seconds[:]) // the ranks must agree
	return int(min(max(trialSteps*(seconds[2]-seconds[0])/max(seconds[1]-seconds[0], 1e-3), 0), mostSteps)), nil
}
