package feed

import (
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// Trained reports whether the layers after the first show any sign of learning.
// Initialisers draw each weight independently, and leave normalisations neutral.
func Trained(m *graph.Model) bool {
	var normalisations int
	for _, n := range m.Nodes {
		// Pretraining sets the first one's statistics.
		if t := m.Tensors[n.Input(3)]; n.Is("BatchNormalization") && t != nil && kernel.Dot(t.Floats, t.Floats) > 0 {
			normalisations++
		}
	}
	layers := m.Layers()
	return normalisations > 1 || slices.ContainsFunc(layers[min(1, len(layers)):], func(l graph.Layer) bool {
		weights, row := l.Weight.Floats, len(l.Weight.Floats)/l.Weight.Shape[0]
		return l.Weight.FilterNorm == 0 && (correlated(weights, 1) || correlated(weights, row))
	})
}

// correlated reports whether values resemble those a step further on, far beyond chance.
func correlated(values []float32, step int) bool {
	const standardErrors = 6
	n := len(values) - step
	return n > 0 && math.Abs(float64(kernel.Dot(values[:n], values[step:])/kernel.Dot(values,
		values)))*math.Sqrt(float64(n)) > standardErrors
}
