package wta

import (
	"context"
	"slices"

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
	normalisation, norm := j.following(), float32(1)
	switch {
	case normalisation != nil:
	case j.opts.KeepGraph:
		// Later layers are tuned to the strength of the old filters.
		if r.present == 0 {
			r.present = 1
		}
		norm = float32(r.present / rootMeanSquare(r.deviation))
	default:
		gain := j.gain()
		for f := range gain {
			gain[f] = 1 / r.deviation[f]
		}
	}
	writeFilters(j.layer, filters, norm)
	bias := j.bias(normalisation == nil && j.model.Source == nil)
	for f := range bias {
		bias[f] = -norm * r.mean[f]
	}
	if normalisation != nil {
		// The filters are in: stopping now would leave the layer half changed.
		return j.calibrate(context.WithoutCancel(ctx), normalisation)
	}
	return nil
}

// following returns the normalisation that the layer's output reaches through
// nodes that a gain would pass unchanged, or nil.
func (j *job) following() *graph.Node {
	n := j.model.Next(j.layer.Node)
	for n.Is("MaxPool", "AveragePool", "Relu", "Transpose", "Identity") || j.addedBias(n) != nil {
		n = j.model.Next(n)
	}
	if n.Is("BatchNormalization") && j.model.Tensors[n.Input(3)] != nil && j.model.Tensors[n.Input(4)] != nil {
		return n
	}
	return nil
}

// addedBias returns the tensor that n adds, if n is an Add of a bias for this layer.
func (j *job) addedBias(n *graph.Node) *graph.Tensor {
	for i := 0; n.Is("Add") && i < len(n.Inputs); i++ {
		if t := j.model.Tensors[n.Inputs[i]]; t != nil && t.Role == graph.Parameter && len(t.Floats) == j.layer.Filters() {
			return t
		}
	}
	return nil
}

// bias returns the layer's real bias, which may be a later Add. A layer that
// has none gets one if it is needed and the operator takes one.
func (j *job) bias(needed bool) []float32 {
	if t := j.model.Tensors[j.layer.Input(2)]; t != nil && len(t.Floats) == j.layer.Filters() {
		return t.Floats
	}
	next := j.model.Next(j.layer.Node)
	for next.Is("Transpose", "Identity") {
		next = j.model.Next(next)
	}
	if t := j.addedBias(next); t != nil {
		return t.Floats
	}
	if !needed || j.layer.Is("MatMul") || j.layer.Input(2) != "" {
		return nil
	}
	name := j.model.FreshName(j.layer.Name + ".bias")
	j.model.Tensors[name] = graph.NewTensor(graph.Parameter, j.layer.Filters())
	j.layer.Inputs = append(j.layer.Inputs[:2:2], name)
	return j.model.Tensors[name].Floats
}

// gain returns the constants that multiply the layer's output, adding the node if need be.
func (j *job) gain() []float32 {
	m, layer := j.model, j.layer
	if next := m.Next(layer.Node); next.Is("Mul") {
		if t := m.Tensors[next.Input(1)]; t != nil && t.Role == graph.Constant && len(t.Floats) == layer.Filters() {
			return t.Floats
		}
	}
	name := m.FreshName(layer.Name + ".gain")
	m.Tensors[name] = graph.NewTensor(graph.Constant, append([]int{layer.Filters()}, slices.Repeat([]int{1}, len(layer.Weight.Shape)-2)...)...)
	raw := m.FreshName(layer.Name + ".raw")
	mul := &graph.Node{Name: m.FreshName(layer.Name + ".scaled"), Op: "Mul", Inputs: []string{raw, name}, Outputs: layer.Outputs}
	layer.Outputs = []string{raw}
	m.Nodes = slices.Insert(m.Nodes, slices.Index(m.Nodes, layer.Node)+1, mul)
	return m.Tensors[name].Floats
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
	return j.model.Source != nil && !j.opts.Unscaled && j.following() == nil && j.bias(false) == nil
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
