package train

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// Labels is the objective of cross-entropy on a labelled set.
type Labels struct {
	Set *dataset.Set
	// Size is the number of samples in a step.
	Size    int
	Augment dataset.Augment
	// Smoothing is the share of each label that is spread over all classes.
	Smoothing float64

	turns []int // samples in a pass, those of rare classes several times
	order *dataset.Order
}

// Batch implements Objective.
func (o *Labels) Batch() int { return o.Size }

// Loss implements Objective.
func (*Labels) Loss() Loss { return nil }

// Examples implements Objective.
func (o *Labels) Examples(_ context.Context, l *Loop, batch []Example) error {
	if o.order == nil {
		if err := checkLabels(l.model, o.Set, l.outputs); err != nil {
			return err
		}
		// Repeating rare classes keeps them from being ignored. The cap bounds the pass.
		counts := o.Set.ClassCounts()
		common := min(slices.Max(counts), 10*o.Set.Len()/len(counts))
		for i := range o.Set.Len() {
			for range max(1, (2*common/counts[o.Set.Label(i)]+1)/2) {
				o.turns = append(o.turns, i)
			}
		}
		o.order = dataset.NewOrder(len(o.turns), l.opts.Seed^orderStream)
	}
	for i, turn := range o.order.Batch(l.Step, len(batch)) {
		batch[i].Set, batch[i].Index, batch[i].Augment = o.Set, o.turns[turn], o.Augment
		smooth(batch[i].Target, o.Set.Label(o.turns[turn]), o.Smoothing)
	}
	return nil
}

func smooth(target []float32, class int, smoothing float64) {
	for c := range target {
		target[c] = float32(smoothing) / float32(len(target))
	}
	target[class] += float32(1 - smoothing)
}

// checkLabels makes sure that a set's labels mean the model's outputs.
func checkLabels(m *graph.Model, set *dataset.Set, outputs int) error {
	if set.Len() == 0 {
		return errors.New("there are no labelled samples")
	}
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
