package train

import (
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// The number of batches whose statistics are averaged: at the end, and before each round of guesses.
const finalBatches, roundBatches = 16, 3

// measureUnchanged makes the running statistics those of unchanged samples, in the last steps before
// the model is used. Augmentation blurs, and a network normalised for that misjudges sharp samples.
func (l *Loop) measureUnchanged() error {
	measured := l.Step - max(l.Steps-finalBatches, 0)
	if measured < 0 && l.opts.SelfTraining.Batch > 0 {
		measured = l.Step%roundSteps - (roundSteps - roundBatches)
	}
	changed := func(e Example) bool { return e.Augment != (dataset.Augment{}) }
	if measured < 0 || len(l.statistics) == 0 || !slices.ContainsFunc(l.batch, changed) {
		return nil
	}
	if err := l.read(false); err != nil {
		return err
	}
	err, now, share := l.trainer.Measure(), l.trainer.Statistics(), 1/float32(measured+1)
	kernel.Blend(now, share, now, 1-share, l.statistics)
	return err
}
