package train

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// Each use of the seed has its own stream.
const (
	orderStream = 0x0de4 << 48
	poolStream  = 0x9001 << 48
	guessStream = 0x6e55 << 48
	warpStream  = 0x3a49 << 48
)

// batches makes each step's samples and targets: labelled ones, then guesses.
type batches struct {
	opts     Options
	labelled *dataset.Set
	classes  int
	turns    []int // samples in a pass, those of rare classes several times
	order    *dataset.Order
	pool     *dataset.Order
	guesses  []Guess
	workers  []worker
}

type worker struct {
	source rand.PCG
	sample []float32
	_      [96]byte // keeps neighbours off this cache line
}

func newBatches(m *graph.Model, labelled *dataset.Set, classes int, opts Options) (*batches, error) {
	b := &batches{opts: opts, labelled: labelled, classes: classes, pool: dataset.NewOrder(opts.Unlabeled.Len(), opts.Seed^poolStream)}
	repeats := func(int) int { return 1 }
	if opts.Targets == nil {
		if err := checkLabels(m, labelled, classes); err != nil {
			return nil, err
		}
		// Repeating rare classes keeps them from being ignored. The cap bounds the pass.
		counts := labelled.ClassCounts()
		common := min(slices.Max(counts), 10*labelled.Len()/len(counts))
		repeats = func(i int) int { return max(1, (2*common/counts[labelled.Label(i)]+1)/2) }
	} else if len(opts.Targets) != labelled.Len()*classes {
		return nil, fmt.Errorf("%d targets do not fit %d samples of %d classes", len(opts.Targets), labelled.Len(), classes)
	}
	for i := range labelled.Len() {
		for range repeats(i) {
			b.turns = append(b.turns, i)
		}
	}
	b.order = dataset.NewOrder(len(b.turns), opts.Seed^orderStream)
	return b, nil
}

// checkLabels makes sure that a set's labels mean the model's outputs.
func checkLabels(m *graph.Model, set *dataset.Set, outputs int) error {
	if len(set.Classes) != outputs {
		return fmt.Errorf("the data has %d classes, but the model has %d outputs", len(set.Classes), outputs)
	}
	if m.Classes != nil && !slices.Equal(set.Classes, m.Classes) {
		return fmt.Errorf("the data has the classes %q, but the model has %q", set.Classes, m.Classes)
	}
	for i := range set.Len() {
		if label := set.Label(i); label < 0 || label >= outputs {
			return fmt.Errorf("sample %s has no label", set.Name(i))
		}
	}
	return nil
}

func (b *batches) fill(step int, samples, targets []float32, threads *parallel.Pool) error {
	if b.workers == nil {
		b.workers = make([]worker, threads.Threads())
	}
	total, size := b.opts.Batch+b.opts.SelfTraining.Batch, b.labelled.SampleSize()
	// Until there are guesses, labelled samples take their places.
	turns := b.order.Batch(step, total)
	lo, hi := b.opts.Group.Share(total)
	return threads.Try(hi-lo, func(part, own int) error {
		i, sample := lo+own, samples[own*size:][:size]
		set, index, augment := b.labelled, b.turns[turns[i]], b.opts.Augment
		class := set.Label(index)
		if i >= b.opts.Batch && len(b.guesses) > 0 {
			guess := b.guesses[(step*b.opts.SelfTraining.Batch+i)%len(b.guesses)]
			set, index, class, augment = b.opts.Unlabeled, int(guess.Sample), int(guess.Class), b.opts.SelfTraining.Augment
		}
		target := targets[own*b.classes:][:b.classes]
		if set == b.labelled && b.opts.Targets != nil {
			copy(target, b.opts.Targets[index*b.classes:])
		} else {
			for c := range target {
				target[c] = float32(b.opts.Smoothing) / float32(b.classes)
			}
			target[class] += float32(1 - b.opts.Smoothing)
		}
		if augment == (dataset.Augment{}) {
			return set.Read(index, sample)
		}
		w := &b.workers[part]
		err := set.Read(index, kernel.Grow(&w.sample, size))
		w.source.Seed(b.opts.Seed^warpStream, uint64(step*total+i))
		augment.Apply(sample, w.sample, set.Shape, rand.New(&w.source))
		return err
	})
}
