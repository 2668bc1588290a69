package compare

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

// Comparison is the outcome of training with and without pretraining.
type Comparison struct {
	// Run is the comparison's folder.
	Run    string  `json:"run"`
	Seeds  int     `json:"seeds"`
	Trials []Trial `json:"trials"`
}

// Trial is the conditions that share a preset and a number of labels.
type Trial struct {
	Preset string `json:"preset,omitempty"`
	Labels int    `json:"labels"`
	// CrossValidated is set where there is no test set. Then the errors are
	// estimates for the models solved in closed form, which fine-tuning does not change.
	CrossValidated bool `json:"cross_validated"`
	// Target is the test error that the conditions are timed to, if they have curves.
	Target float64 `json:"target"`
	// Conditions starts with the control.
	Conditions []Condition `json:"conditions"`
}

// Condition is one recipe, run with each seed.
type Condition struct {
	Rule   string    `json:"rule"`
	Errors []float64 `json:"test_errors"`
	// Error has a 95% confidence interval.
	Error Estimate `json:"test_error"`
	// Published is the paper's error, if this is one of its conditions.
	Published float64 `json:"published_error,omitempty"`
	// Change is the error less the control's, seed by seed. With 95% confidence,
	// all such intervals of a comparison hold at once. The control has none.
	Change  *Estimate `json:"change,omitempty"`
	Verdict Verdict   `json:"verdict,omitempty"`
	// ToTarget is nil unless every run reaches the trial's target.
	ToTarget        *Effort `json:"to_target"`
	PretrainSeconds float64 `json:"pretrain_seconds"`
	FinetuneSeconds float64 `json:"finetune_seconds"`

	runs []Run
}

// Estimate is a mean over seeds, and half the width of its confidence interval.
type Estimate struct {
	Mean   float64 `json:"mean"`
	Margin float64 `json:"margin"`
}

// Effort counts steps of fine-tuning, and seconds with pretraining included.
type Effort struct {
	Steps   float64 `json:"steps"`
	Seconds float64 `json:"seconds"`
}

// Verdict says what pretraining does to the error.
type Verdict string

// The verdicts.
const (
	Helps      Verdict = "helps"
	Harms      Verdict = "harms"
	CannotTell Verdict = "cannot tell"
)

// estimateMean gives Student's interval, for a standard error of at least floor.
func estimateMean(values []float64, floor, risk float64) Estimate {
	mean, deviation := stat.MeanStdDev(values, nil)
	n := float64(len(values))
	t := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(1 - risk/2)
	return Estimate{mean, t * max(deviation/math.Sqrt(n), floor)}
}

const risk = 0.05

// judge compares errors on so many test samples with the control's, as one of
// several comparisons, which share the risk.
func judge(errors, control []float64, samples, comparisons int) (Estimate, Verdict) {
	changes := make([]float64, len(errors))
	for i := range changes {
		changes[i] = errors[i] - control[i]
	}
	// Seeds may agree on a gap of a few samples that another test set would not show.
	floor := math.Sqrt(math.Abs(stat.Mean(changes, nil)) / float64(samples))
	change := estimateMean(changes, floor, risk/float64(comparisons))
	switch {
	case change.Mean < -change.Margin:
		return change, Helps
	case change.Mean > change.Margin:
		return change, Harms
	}
	return change, CannotTell
}

// Summarise judges the runs of each condition, as one of so many comparisons.
func (t *Trial) Summarise(conditions [][]Run, target float64, comparisons int) {
	for _, runs := range conditions {
		t.Conditions = append(t.Conditions, Condition{runs: runs})
	}
	control := &t.Conditions[0]
	t.Labels, t.CrossValidated = control.runs[0].Labels, control.runs[0].CrossValidated
	for i := range t.Conditions {
		c := &t.Conditions[i]
		c.Rule, c.Published = c.runs[0].Recipe.Rule, c.runs[0].published()
		for _, r := range c.runs {
			c.Errors, t.Target = append(c.Errors, r.Error), max(t.Target, lastTested(r.History))
			c.PretrainSeconds += r.History.PretrainSeconds / float64(len(c.runs))
			c.FinetuneSeconds += r.History.FinetuneSeconds / float64(len(c.runs))
		}
		if c.Error = estimateMean(c.Errors, 0, risk); c != control {
			c.Change = new(Estimate)
			*c.Change, c.Verdict = judge(c.Errors, control.Errors, c.runs[0].Test, comparisons)
		}
	}
	if t.Target = cmp.Or(target, t.Target); !t.hasCurves() {
		t.Target = 0
		return
	}
	for i := range t.Conditions {
		t.Conditions[i].ToTarget = t.Conditions[i].meanEffort(t.Target)
	}
}

// lastTested returns the error at the end of a run's curve. That follows the
// trained network alone, so it may never fall to the error of the final model.
func lastTested(h *recipe.History) float64 {
	for _, m := range slices.Backward(h.Metrics) {
		if m.Test != nil {
			return m.Test.Error
		}
	}
	return 0
}

// hasCurves reports whether the runs were tested as they were fine-tuned.
func (t Trial) hasCurves() bool {
	return !t.CrossValidated && t.Conditions[0].runs[0].Recipe.Finetune.Steps > 0
}

func (c *Condition) meanEffort(target float64) *Effort {
	var mean Effort
	for _, r := range c.runs {
		e, ok := effort(r.History, target)
		if !ok {
			return nil
		}
		mean.Steps += e.Steps / float64(len(c.runs))
		mean.Seconds += e.Seconds / float64(len(c.runs))
	}
	return &mean
}

// effort finds where the test error first falls to the target, between two metrics.
func effort(h *recipe.History, target float64) (Effort, bool) {
	var before recipe.Metric
	for _, m := range h.Metrics {
		if m.Test == nil {
			continue
		}
		if m.Test.Error <= target {
			share := 1.0
			if before.Test != nil {
				share = (before.Test.Error - target) / (before.Test.Error - m.Test.Error)
			}
			return Effort{float64(before.Step) + share*float64(m.Step-before.Step),
				h.PretrainSeconds + before.Seconds + share*(m.Seconds-before.Seconds)}, true
		}
		before = m
	}
	return Effort{}, false
}
