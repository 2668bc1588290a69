package train

import (
	"context"
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
)

// SoftTargets is the objective of cross-entropy against given probabilities, such as another model's.
type SoftTargets struct {
	Set *dataset.Set
	// Targets has a row for each sample, end to end.
	Targets []float32
	// Size is the number of samples in a step.
	Size    int
	Augment dataset.Augment

	order *dataset.Order
}

// Batch implements Objective.
func (o *SoftTargets) Batch() int { return o.Size }

// Loss implements Objective.
func (*SoftTargets) Loss() Loss { return nil }

// Examples implements Objective.
func (o *SoftTargets) Examples(_ context.Context, l *Loop, batch []Example) error {
	if o.Set.Len() == 0 || len(o.Targets) != o.Set.Len()*l.outputs {
		return fmt.Errorf("%d targets do not fit %d samples of %d classes", len(o.Targets), o.Set.Len(), l.outputs)
	}
	if o.order == nil {
		o.order = dataset.NewOrder(o.Set.Len(), l.opts.Seed^orderStream)
	}
	for i, index := range o.order.Batch(l.Step, len(batch)) {
		batch[i].Set, batch[i].Index, batch[i].Augment = o.Set, index, o.Augment
		copy(batch[i].Target, o.Targets[index*l.outputs:])
	}
	return nil
}
