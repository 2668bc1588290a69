package train

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// Fit trains m on a labelled set, by the objective that the options describe.
// Whatever ends it, m is left with the last good weights.
func Fit(ctx context.Context, m *graph.Model, labelled *dataset.Set, opts Options) error {
	opts, frozen, err := opts.settle(m)
	if err != nil {
		return err
	}
	if labelled.Len() == 0 {
		return errors.New("there are no labelled samples to train on")
	}
	for _, set := range []*dataset.Set{labelled, opts.Unlabeled} {
		if set.Len() > 0 && !slices.Equal(set.Shape, m.Input.Shape) {
			return fmt.Errorf("samples of shape %s do not fit the model's input of shape %s",
				graph.FormatShape(set.Shape), graph.FormatShape(m.Input.Shape))
		}
	}
	if opts.Unlabeled.Len() == 0 {
		opts.SelfTraining = SelfTraining{}
	}
	learning, labelled, err := skipFrozen(ctx, m, labelled, frozen, opts)
	if err != nil {
		return err
	}
	return minimise(ctx, m, learning, frozen, opts.objective(labelled), opts)
}

// Minimise is [Fit] for any objective. It ignores the options that describe one:
// Batch, Smoothing, Augment, SelfTraining, Unlabeled and Targets.
func Minimise(ctx context.Context, m *graph.Model, objective Objective, opts Options) error {
	opts, frozen, err := opts.settle(m)
	if err != nil {
		return err
	}
	return minimise(ctx, m, m, frozen, objective, opts)
}

// settle fills in the defaults, and finds the tensors that do not learn.
func (o Options) settle(m *graph.Model) (_ Options, frozen map[string]bool, err error) {
	var chosen []graph.Layer
	if o, err = o.WithDefaults(); err == nil && o.Frozen != "" {
		chosen, err = m.Select(o.Frozen)
	}
	return o, m.Tied(append(chosen, o.Fixed...)), err
}

func (o Options) objective(labelled *dataset.Set) Objective {
	var objective Objective = &Labels{Set: labelled, Size: o.Batch, Augment: o.Augment, Smoothing: o.Smoothing}
	if o.Targets != nil {
		objective = &SoftTargets{Set: labelled, Targets: o.Targets, Size: o.Batch, Augment: o.Augment}
	}
	if o.SelfTraining.Batch > 0 {
		objective = &selfTraining{Objective: objective, SelfTraining: o.SelfTraining, pool: o.Unlabeled,
			advice: o.Advice, smoothing: o.Smoothing}
	}
	return objective
}
