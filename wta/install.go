package wta

import (
	"context"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// install puts learned filters into the model with the bias and gain that
// standardise their responses.
func (j *job) install(ctx context.Context, filters Matrix, r *response) error {
	if j.opts.Unscaled {
		writeFilters(j.layer, filters, 1)
		return nil
	}
	normalisation, norm := j.model.Normalisation(j.layer), float32(1)
	switch {
	case normalisation != nil:
	case j.opts.KeepGraph:
		// Later layers are tuned to the strength of the old filters.
		if r.present == 0 {
			r.present = 1
		}
		norm = float32(r.present / rootMeanSquare(r.deviation))
	default:
		gain := j.model.Gain(j.layer)
		for f := range gain {
			gain[f] = 1 / r.deviation[f]
		}
	}
	writeFilters(j.layer, filters, norm)
	bias := j.model.Bias(j.layer, normalisation == nil && j.model.Source == nil)
	for f := range bias {
		bias[f] = -norm * r.mean[f]
	}
	if normalisation != nil {
		// The filters are in: stopping now would leave the layer half changed.
		return j.calibrate(context.WithoutCancel(ctx), normalisation)
	}
	return nil
}

// calibrate estimates a normalisation's running statistics afresh.
func (j *job) calibrate(ctx context.Context, normalisation *graph.Node) error {
	network, err := builder.Compile(j.model, builder.RunOptions{Threads: j.opts.Threads, Value: normalisation.Input(0)})
	if err != nil {
		return err
	}
	mean, variance := j.model.Tensors[normalisation.Input(3)].Floats, j.model.Tensors[normalisation.Input(4)].Floats
	const enoughPixels, fewestSamples, mostSamples = 50_000, 128, 2048
	samples := min(max(enoughPixels*len(mean)/network.OutputSize(), fewestSamples), mostSamples)
	var m linalg.Moments
	err = network.Each(ctx, pick(j.samples, samples, j.random), func(pixels []float32) {
		m.Add(Matrix{Data: pixels}.Reshaped(len(mean)))
	})
	for c := 0; c < len(mean) && err == nil; c++ {
		centre, spread := m.Of(c)
		mean[c], variance[c] = float32(centre), float32(spread)
	}
	return err
}

// centresItself reports whether the filters must do without a bias. Someone
// else's layer gets none, as their own code would have no place for it.
func (j *job) centresItself() bool {
	return j.model.Source != nil && !j.opts.Unscaled && j.model.Normalisation(j.layer) == nil &&
		j.model.Bias(j.layer, false) == nil
}

// ignoreMean turns each filter until it does not respond to the mean patch.
func ignoreMean(filters, patches Matrix) {
	mean := Matrix{Rows: 1, Cols: patches.Cols, Data: patches.ColumnMeans()}
	mean.Normalize()
	for f := range filters.Rows {
		if along := kernel.Dot(filters.Row(f), mean.Data); along*along < 0.999 { // or nothing would be left
			kernel.Blend(filters.Row(f), 1, filters.Row(f), -along, mean.Data)
		}
	}
	filters.Normalize()
}
