package experiment

import (
	"context"
	"errors"
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta"
)

// checkRanks makes sure that all ranks are about to do the same arithmetic.
func checkRanks(g cluster.Group, facts ...any) error {
	switch {
	case !g.Agree(builder.KernelTier()):
		return errors.New("the ranks' processors have different kernels: set WTAONNX_KERNELS to a tier that all have")
	case !g.Agree(fmt.Sprint(facts...)):
		return errors.New("the ranks differ in their data, settings or threads, or do not all see the run that is resumed")
	}
	return nil
}

// follow is the part in a run of any rank but 0: it learns, and keeps nothing.
// It must not stop first, or rank 0 would wait for it instead of saving.
func (j *job) follow(ctx context.Context) error {
	if err := j.prepare(ctx); err != nil || j.Result != nil {
		return err
	}
	err := j.eachLayer(ctx, func([]wta.Report) error { return nil })
	if err != nil {
		return err
	}
	opts, err := j.finetuneOptions()
	if err == nil && j.Training.Step < opts.Steps {
		err = train.Fit(ctx, j.last, j.sets.train, opts)
	}
	if errors.Is(err, train.ErrDiverged) {
		return nil // rank 0 sees that too, and reports it
	}
	return err
}
