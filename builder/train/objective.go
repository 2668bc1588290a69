package train

import (
	"context"
	"fmt"
	"math/rand/v2"

	"gorgonia.org/gorgonia"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// Each use of the seed has its own stream.
const (
	orderStream = 0x0de4 << 48
	poolStream  = 0x9001 << 48
	guessStream = 0x6e55 << 48
	warpStream  = 0x3a49 << 48
)

// Objective gives each step its samples and their loss.
type Objective interface {
	// Batch returns the number of examples in a step.
	Batch() int
	// Examples fills in those of the loop's step. They may depend on the seed, the
	// step and the model, but on nothing else, or a resumed run would differ.
	Examples(ctx context.Context, l *Loop, batch []Example) error
	// Loss returns nil for cross-entropy, which has a fused kernel.
	Loss() Loss
}

// Example is a sample, a random change to it, and what the network should answer.
type Example struct {
	Set     *dataset.Set
	Index   int
	Augment dataset.Augment
	// Target has a value for each output. It is zero when [Objective.Examples] gets it.
	Target []float32
}

// Loss builds the mean loss of a batch as a gorgonia expression. Both its
// arguments have a row for each sample. The gradient goes on through the network.
type Loss func(outputs, targets *gorgonia.Node) (*gorgonia.Node, error)

// SquaredError is the [Loss] for outputs that are measurements.
func SquaredError(outputs, targets *gorgonia.Node) (*gorgonia.Node, error) {
	return gorgonia.Mean(gorgonia.Must(gorgonia.Square(gorgonia.Must(gorgonia.Sub(outputs, targets)))))
}

// WithLoss returns the objective with another loss on the same examples.
func WithLoss(o Objective, loss Loss) Objective { return withLoss{o, loss} }

type withLoss struct {
	Objective
	loss Loss
}

func (o withLoss) Loss() Loss { return o.loss }

// worker is one thread's means to change samples.
type worker struct {
	source rand.PCG
	sample []float32
	_      [96]byte // keeps neighbours off this cache line
}

// fill gives the trainer this rank's share of the step's examples.
func (l *Loop) fill(ctx context.Context) error {
	for _, e := range l.batch {
		clear(e.Target)
	}
	if err := l.objective.Examples(ctx, l, l.batch); err != nil {
		return err
	}
	return l.read(true)
}

// read gives the trainer the samples and targets that the examples describe.
func (l *Loop) read(augment bool) error {
	lo, hi := l.opts.Group.Share(len(l.batch))
	size := len(l.trainer.Input) / (hi - lo)
	return l.pool.Try(hi-lo, func(part, own int) error {
		e, sample, w := l.batch[lo+own], l.trainer.Input[own*size:][:size], &l.workers[part]
		if e.Set.Len() <= e.Index || e.Set.SampleSize() != size {
			return fmt.Errorf("example %d is no sample that fits the model's input of shape %s", lo+own,
				graph.FormatShape(l.model.Input.Shape))
		}
		copy(l.trainer.Targets[own*l.outputs:][:l.outputs], e.Target)
		if !augment || e.Augment == (dataset.Augment{}) {
			return e.Set.Read(e.Index, sample)
		}
		err := e.Set.Read(e.Index, kernel.Grow(&w.sample, size))
		w.source.Seed(l.opts.Seed^warpStream, uint64(l.Step*len(l.batch)+lo+own))
		e.Augment.Apply(sample, w.sample, e.Set.Shape, rand.New(&w.source))
		return err
	})
}
