package wta

import (
	"context"
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
)

// Mix returns a training hook that keeps the competition going during
// backprop. After every so many steps, the chosen layers make one small update
// by the rule on unlabelled samples. It shrinks towards the end of training, so
// that the layers above can settle. Whitening is estimated anew each time, as
// the layers below have moved.
func Mix(unlabelled *dataset.Set, every int, opts Options) train.Hook {
	opts.Steps, opts.Progress = 1, nil
	return func(ctx context.Context, l *train.Loop) error {
		if l.Step%max(every, 1) != 0 {
			return nil
		}
		// Checkpoints fall between steps, so this one must not stop half done.
		ctx = context.WithoutCancel(ctx)
		return l.Edit(func(m *graph.Model) error {
			layers, err := Layers(m, opts.Layers)
			for _, layer := range layers {
				if err := refine(ctx, m, layer, unlabelled, opts, l); err != nil {
					return fmt.Errorf("competitive update of %s: %w", layer.Name, err)
				}
			}
			return err
		})
	}
}

func refine(ctx context.Context, m *graph.Model, layer graph.Layer, unlabelled *dataset.Set, opts Options,
	l *train.Loop) error {
	if layer.Weight.FilterNorm == 0 || unlabelled.Len() == 0 {
		return nil
	}
	j, err := newJob(m, layer, unlabelled, opts, l.Step)
	if err != nil {
		return err
	}
	filters, moved := readFilters(layer), readFilters(layer)
	if _, err := j.learn(ctx, moved, true); err != nil {
		return err
	}
	filters.Normalize()
	share := 1 - float32(l.Step)/float32(l.Steps)
	for i, w := range moved.Data {
		filters.Data[i] += share * (w - filters.Data[i])
	}
	filters.Normalize()
	writeFilters(layer, filters, layer.Weight.FilterNorm)
	return nil
}
