package train

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// Optimizer names a rule for following the gradient.
type Optimizer string

// The optimizers.
const (
	AdamW    Optimizer = "adamw"
	Muon     Optimizer = "muon" // for the hidden convolutions, with AdamW for the rest
	SGD      Optimizer = "sgd"
	Momentum Optimizer = "momentum" // SGD with a momentum of 0.9
)

// Schedule names a way to vary the learning rate.
type Schedule string

// The schedules.
const (
	// OneCycle rises to the rate over the first 15% of the steps, then falls to zero.
	OneCycle Schedule = "one-cycle"
	Constant Schedule = "constant"
)

// Options are the settings of [Fit]. The zero value works.
type Options struct {
	// Steps is the number of updates: 1,000 by default.
	Steps int `json:"steps"`
	// Batch is the number of labelled samples in a step: 64 by default.
	Batch int `json:"batch"`
	// Optimizer is AdamW by default, and Schedule OneCycle.
	Optimizer Optimizer `json:"optimizer"`
	Schedule  Schedule  `json:"schedule"`
	// Rate is the highest learning rate: by default 0.003 for AdamW, else 0.01.
	Rate float64 `json:"rate"`
	// WeightDecay shrinks the layers' weights by this times the rate in each step.
	WeightDecay float64 `json:"weight_decay,omitempty"`
	// Smoothing is the share of each label that is spread over all classes.
	Smoothing float64 `json:"smoothing,omitempty"`
	// Frozen chooses layers that do not learn, as [graph.Model.Select] reads
	// it. The bias and normalisation that follow such a layer stay fixed too.
	Frozen string `json:"frozen,omitempty"`
	// Fixed is more such layers, of the model that is trained.
	Fixed []graph.Layer `json:"-"`
	// Augment changes each labelled sample anew whenever it is used.
	Augment dataset.Augment `json:"augment,omitzero"`
	// SelfTraining also learns from the model's own labels for Unlabeled.
	SelfTraining SelfTraining `json:"self_training,omitzero"`
	Unlabeled    *dataset.Set `json:"-"`
	// Advice has a row of probabilities, from another model, for each of the first samples of Unlabeled.
	// Self-training starts from it.
	Advice []float32 `json:"-"`
	// Targets replaces the labels by a row of class probabilities for each sample.
	Targets []float32 `json:"-"`

	Seed uint64 `json:"-"`
	// Threads is all cores by default.
	Threads int `json:"-"`
	// Group shares each batch among its ranks, which all call Fit alike.
	Group cluster.Group `json:"-"`
	// Hooks run in turn after each step.
	Hooks []Hook `json:"-"`
	// Resume continues from a state that [Loop.State] gave, with the model
	// that [Loop.Model] gave at the same step.
	Resume *State `json:"-"`
}

// WithDefaults returns the options as [Fit] will use them.
func (o Options) WithDefaults() (Options, error) {
	o.Steps, o.Batch = cmp.Or(o.Steps, 1000), cmp.Or(o.Batch, 64)
	o.Optimizer, o.Schedule = cmp.Or(o.Optimizer, AdamW), cmp.Or(o.Schedule, OneCycle)
	if o.Optimizer == AdamW || o.Optimizer == Muon {
		o.Rate = cmp.Or(o.Rate, 0.003)
	}
	o.Rate = cmp.Or(o.Rate, 0.01)
	return o, o.check()
}

func (o Options) check() error {
	switch {
	case !slices.Contains([]Optimizer{"", AdamW, Muon, SGD, Momentum}, o.Optimizer):
		return fmt.Errorf("no optimizer %q: choose %s, %s, %s or %s", o.Optimizer, AdamW, Muon, SGD, Momentum)
	case o.Schedule != "" && o.Schedule != OneCycle && o.Schedule != Constant:
		return fmt.Errorf("no schedule %q: choose %s or %s", o.Schedule, OneCycle, Constant)
	case min(o.Steps, o.Batch, o.SelfTraining.Batch) < 0:
		return fmt.Errorf("the steps (%d) and the batches (%d, %d) cannot be negative", o.Steps, o.Batch,
			o.SelfTraining.Batch)
	case !(min(o.Rate, o.WeightDecay) >= 0) || math.IsInf(o.Rate, 0):
		return fmt.Errorf("the rate (%v) and the weight decay (%v) must be positive numbers", o.Rate, o.WeightDecay)
	case !(o.Smoothing >= 0 && o.Smoothing < 1):
		return fmt.Errorf("the smoothing %v is not at least 0 and below 1", o.Smoothing)
	}
	return nil
}

// rateAt returns the learning rate of a step, counted from zero.
func (o Options) rateAt(step int) float64 {
	if o.Schedule == Constant {
		return o.Rate
	}
	const peak = 0.15
	progress := (float64(step) + 0.5) / float64(o.Steps)
	return o.Rate * min(progress/peak, (1-progress)/(1-peak))
}
