package recipe

import (
	"cmp"
	"context"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/wta"
)

// compete is the stage that learns one layer's filters without labels.
type compete struct {
	layer string
	opts  wta.Options
}

func (c compete) target(m *graph.Model) []graph.Layer {
	return slices.DeleteFunc(m.Layers(), func(l graph.Layer) bool { return l.Name != c.layer })
}

func (c compete) Run(ctx context.Context, m *graph.Model, w *Work) (*graph.Model, error) {
	if w.Findings != nil && w.Findings.Overtaken { // what wide features drown is often a shade
		c.opts.KeepBrightness = true
	}
	reports, err := wta.PretrainLayers(ctx, m, c.target(m), w.Pool, w.competing(c.opts))
	if err == nil {
		w.History.Layers, w.History.PretrainedFilters = append(w.History.Layers, reports...), m.FirstFilters()
	}
	return m, err
}

func (c compete) Estimate(ctx context.Context, m *graph.Model, w *Work) (float64, error) {
	if _, control := c.opts.Rule.(wta.None); control {
		return 0, nil
	}
	if c.opts.Steps == 0 {
		// The time to converge follows from the arithmetic, at the rate at which inference does its own.
		const patches, passes = 20_000, 30
		layer := c.target(m)[0]
		size := float64(len(layer.Weight.Floats) / layer.Filters())
		perSample, err := builder.Products(m)
		inference, timeErr := timeInference(ctx, m, w)
		products := patches*size*(passes*float64(layer.Filters())+2*size) + 20*size*size*size + 2000*perSample
		return products * inference / perSample, cmp.Or(err, timeErr)
	}
	var watch stopwatch
	timed, stop := context.WithCancel(ctx)
	defer stop()
	opts, trial := w.competing(c.opts), m.Clone()
	opts.Progress = func(string, int, int) {
		if watch.tick() != nil {
			stop()
		}
	}
	_, _ = wta.PretrainLayers(timed, trial, c.target(trial), w.Pool, opts) // the run itself reports a failure
	return watch.seconds() * float64(opts.Steps), ctx.Err()
}
