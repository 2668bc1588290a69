package recipe

import (
	"cmp"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta"
)

// History is what a run has done so far.
type History struct {
	// Layers describes each pretrained layer.
	Layers []wta.Report
	// StartFilters, PretrainedFilters and FinalFilters are the first layer's
	// weights, with a filter in each row. Each is nil until the run gets there.
	StartFilters, PretrainedFilters, FinalFilters *graph.Tensor
	Metrics                                       []Metric
	// The seconds count the steps and their batching, not evaluation or saving.
	PretrainSeconds, FinetuneSeconds float64
}

// Metric is the state of fine-tuning after a step.
type Metric struct {
	Step int
	// Seconds counts fine-tuning only.
	Seconds float64
	// Loss is the mean since the previous metric.
	Loss, Rate float64
	// Validation and Test are nil where they were not measured.
	Validation, Test *Measure
	// Probabilities are the outputs for a few test samples, always the same
	// ones. They are recorded with Test.
	Probabilities []float32
}

// Measure is part of a [train.Evaluation].
type Measure struct{ Error, BalancedError, Loss float64 }

// State is everything about a run that changes.
type State struct {
	History
	// Done counts the stages that are finished.
	Done int
	// Timed is set once a time limit has chosen TimedSteps in place of the recipe's.
	Timed      bool
	TimedSteps int
	// Training is at step zero until fine-tuning has begun.
	Training train.State
	// LossSum adds up the steps since the latest metric.
	LossSum float64
	// Candidate is the step with the lowest validation error yet.
	Candidate      int
	CandidateError float64
	// Diverged is the advice for a run that cannot go on.
	Diverged string
	// Last is the model being trained. Best is the candidate, or nil if Last is as good.
	Last, Best *graph.Model
	// Findings and Solved are nil until a model has been solved in closed form.
	Findings *Findings
	Solved   *graph.Model
	// Finished is set once all stages are done.
	Finished bool
}

// Model returns the best model so far.
func (s *State) Model() *graph.Model {
	if !s.Finished && s.Solved != nil && !s.Findings.Overtaken {
		return s.Solved
	}
	return cmp.Or(s.Best, s.Last)
}
