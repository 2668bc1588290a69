package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/internal/engine"
	"github.com/wtaonnx/wtaonnx/builder/internal/op"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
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
	objective Objective
	batch     []Example
	outputs   int
	workers   []worker
	guesses   []Guess
	// statistics are the normalisations' before the step.
	statistics []float32
}

// minimise trains the part of m that learns, which shares m's tensors.
func minimise(ctx context.Context, m, learning *graph.Model, frozen map[string]bool, objective Objective,
	opts Options) error {
	l := &Loop{Steps: opts.Steps, opts: opts, model: m, objective: objective, pool: parallel.New(opts.Threads)}
	err := l.start(learning, frozen)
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

func (l *Loop) start(learning *graph.Model, frozen map[string]bool) (err error) {
	batch, group := l.objective.Batch(), l.opts.Group
	if batch < max(group.Size, 1) {
		return fmt.Errorf("%d ranks cannot share a batch of %d samples", max(group.Size, 1), batch)
	}
	lo, hi := group.Share(batch)
	learns := func(name string) bool { return !frozen[name] }
	l.trainer, err = engine.NewTrainer(learning, learns, engine.Expression(l.objective.Loss()), hi-lo, l.opts.Seed,
		l.pool)
	if err != nil {
		return err
	}
	l.trainer.Join(group, batch)
	l.outputs, l.workers = len(l.trainer.Targets)/(hi-lo), make([]worker, l.pool.Threads())
	for range batch {
		l.batch = append(l.batch, Example{Target: make([]float32, l.outputs)})
	}
	l.optimizer = newOptimizer(l.model, l.trainer, l.opts, l.pool)
	return l.resume(l.opts.Resume)
}

var errOtherState = errors.New("the saved state belongs to another model, optimizer or data set")

func (l *Loop) resume(s *State) error {
	if s == nil {
		return nil
	}
	if s.Step < 0 || !slices.EqualFunc(s.Moments, l.optimizer.moments,
		func(a, b []float32) bool { return len(a) == len(b) }) {
		return errOtherState
	}
	for i, moment := range s.Moments {
		copy(l.optimizer.moments[i], moment)
	}
	l.Step, l.guesses = s.Step, s.Guesses
	return nil
}

func (l *Loop) step(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := l.fill(ctx); err != nil {
		return err
	}
	l.statistics = append(l.statistics[:0], l.trainer.Statistics()...)
	loss, err := l.trainer.Run(l.Step)
	if err == nil {
		err = l.measureUnchanged()
	}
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
	return fmt.Errorf("%w at step %d (loss %g), and the last good weights are kept: lower the learning rate from "+
		"%g, or check the scale of the data",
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
	s := &State{Step: l.Step, Guesses: slices.Clone(l.guesses)}
	for _, moment := range l.optimizer.moments {
		s.Moments = append(s.Moments, slices.Clone(moment))
	}
	return s
}

// Seed returns the seed from which an objective must take its random choices.
func (l *Loop) Seed() uint64 { return l.opts.Seed }

// Probabilities returns what the model, as it is now, makes of unchanged samples. The ranks share the work.
func (l *Loop) Probabilities(ctx context.Context, set *dataset.Set) ([][]float32, error) {
	// Inference folds normalisations into packed filters, which is worth doing anew for each round.
	const perThread = 8
	r, err := engine.NewRunner(l.Model(), l.model.Output, op.Plain, perThread*l.pool.Threads(), l.pool, nil)
	logits, size := make([]float32, set.Len()*l.outputs), set.SampleSize()
	for lo, hi := l.opts.Group.Share(set.Len()); lo < hi && err == nil; lo += len(r.Input) / size {
		n := min(len(r.Input)/size, hi-lo)
		if err = l.pool.Try(n, func(_, i int) error { return set.Read(lo+i, r.Input[i*size:]) }); err == nil {
			err = cmp.Or(r.Run(), ctx.Err())
		}
		copy(logits[lo*l.outputs:][:n*l.outputs], r.Output)
	}
	if err != nil {
		return nil, err
	}
	l.opts.Group.Sum32(logits)
	rows := slices.Collect(slices.Chunk(logits, l.outputs))
	for _, row := range rows {
		if linalg.Softmax(row); math.IsNaN(float64(row[0])) {
			return nil, l.diverged()
		}
	}
	return rows, nil
}
