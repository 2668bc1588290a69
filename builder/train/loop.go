package train

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/internal/engine"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// ErrDiverged is returned when the loss or the weights are no longer finite.
var ErrDiverged = errors.New("training diverged")

// Hook is called after each step. An error from it ends training.
type Hook func(ctx context.Context, l *Loop) error

// State is all that training needs, besides the model, to continue exactly.
type State struct {
	// Step is the number of steps done.
	Step int
	// Moments are the optimizer's running averages.
	Moments [][]float32
	// Guesses are the labels that self-training is using.
	Guesses []Guess
}

// Loop is training under way, as hooks see it.
type Loop struct {
	// Step is the number of steps done, of Steps.
	Step, Steps int
	// Loss and Rate are the latest step's.
	Loss, Rate float64

	opts      Options
	model     *graph.Model
	pool      *parallel.Pool
	trainer   *engine.Trainer
	optimizer *optimizer
	batches   *batches
}

// Fit trains m on a labelled set. Whatever ends it, m is left with the last
// good weights.
func Fit(ctx context.Context, m *graph.Model, labelled *dataset.Set, opts Options) error {
	l, err := newLoop(ctx, m, labelled, opts)
	if err != nil {
		return err
	}
	for err == nil && l.Step < l.Steps {
		err = l.step(ctx)
	}
	if errors.Is(err, ErrDiverged) {
		copy(l.trainer.Values, l.optimizer.lastGood)
	}
	l.Model()
	return err
}

func newLoop(ctx context.Context, m *graph.Model, labelled *dataset.Set, opts Options) (*Loop, error) {
	opts, err := opts.WithDefaults()
	if err != nil {
		return nil, err
	}
	if opts.Unlabeled.Len() == 0 {
		opts.SelfTraining = SelfTraining{}
	}
	if labelled.Len() == 0 {
		return nil, errors.New("there are no labelled samples to train on")
	}
	for _, set := range []*dataset.Set{labelled, opts.Unlabeled} {
		if set.Len() > 0 && !slices.Equal(set.Shape, m.Input.Shape) {
			return nil, fmt.Errorf("samples of shape %s do not fit the model's input of shape %s", graph.FormatShape(set.Shape), graph.FormatShape(m.Input.Shape))
		}
	}
	frozen, err := frozenTensors(m, opts.Frozen)
	if err != nil {
		return nil, err
	}
	learning, labelled, err := skipFrozen(ctx, m, labelled, frozen, opts)
	if err != nil {
		return nil, err
	}
	l := &Loop{Steps: opts.Steps, opts: opts, model: m, pool: parallel.New(opts.Threads)}
	batch := opts.Batch + opts.SelfTraining.Batch
	if batch < opts.Group.Size {
		return nil, fmt.Errorf("%d ranks cannot share a batch of %d samples", opts.Group.Size, batch)
	}
	lo, hi := opts.Group.Share(batch)
	l.trainer, err = engine.NewTrainer(learning, func(name string) bool { return !frozen[name] }, hi-lo, opts.Seed, l.pool)
	if err != nil {
		return nil, err
	}
	l.trainer.Join(opts.Group, batch)
	if l.batches, err = newBatches(m, labelled, len(l.trainer.Targets)/(hi-lo), opts); err != nil {
		return nil, err
	}
	l.optimizer = newOptimizer(m, l.trainer, opts, l.pool)
	if opts.Resume != nil {
		err = l.resume(opts.Resume)
	}
	return l, err
}

func (l *Loop) resume(s *State) error {
	sameSize := func(a, b []float32) bool { return len(a) == len(b) }
	stray := func(g Guess) bool {
		return g.Sample < 0 || int(g.Sample) >= l.opts.Unlabeled.Len() || g.Class < 0 || int(g.Class) >= l.batches.classes
	}
	if s.Step < 0 || !slices.EqualFunc(s.Moments, l.optimizer.moments, sameSize) || slices.ContainsFunc(s.Guesses, stray) {
		return errors.New("the saved state belongs to another model, optimizer or data set")
	}
	for i, moment := range s.Moments {
		copy(l.optimizer.moments[i], moment)
	}
	l.Step, l.batches.guesses = s.Step, s.Guesses
	return nil
}

func (l *Loop) step(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := l.guess(ctx); err != nil {
		return err
	}
	if err := l.batches.fill(l.Step, l.trainer.Input, l.trainer.Targets, l.pool); err != nil {
		return err
	}
	loss, err := l.trainer.Run(l.Step)
	if err != nil {
		return err
	}
	l.Loss, l.Rate = float64(loss), l.opts.rateAt(l.Step)
	if math.IsNaN(l.Loss-l.Loss) || !l.optimizer.update(l.Step, l.Rate) {
		return l.diverged()
	}
	l.Step++
	for _, hook := range l.opts.Hooks {
		if err := hook(ctx, l); err != nil {
			return err
		}
	}
	return nil
}

func (l *Loop) diverged() error {
	return fmt.Errorf("%w at step %d (loss %g), and the last good weights are kept: lower the learning rate from %g, or check the scale of the data",
		ErrDiverged, l.Step+1, l.Loss, l.opts.Rate)
}

// Model brings the model that Fit was given up to date, and returns it.
func (l *Loop) Model() *graph.Model {
	l.trainer.Store(l.model, l.trainer.Values)
	return l.model
}

// Edit lets change alter the values of the weights that are being trained.
func (l *Loop) Edit(change func(m *graph.Model) error) error {
	err := change(l.Model())
	l.trainer.Load()
	return err
}

// State returns a copy of the state.
func (l *Loop) State() *State {
	s := &State{Step: l.Step, Guesses: slices.Clone(l.batches.guesses)}
	for _, moment := range l.optimizer.moments {
		s.Moments = append(s.Moments, slices.Clone(moment))
	}
	return s
}
