package export

import (
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// makePortable rewrites nodes into equivalent forms that onnx-go and onnx2torch
// also accept.
func makePortable(m *graph.Model) error {
	shapes, err := sampleShapes(m)
	if err != nil {
		return err
	}
	for _, n := range slices.Clone(m.Nodes) {
		if n.Attrs == nil {
			n.Attrs = graph.Attrs{}
		}
		w := m.Tensors[n.Input(1)]
		switch {
		case n.Is("Dropout") && len(n.Outputs) == 1 && len(m.Nodes) > 1:
			// onnx-go refuses the ratio as an input, and without it a trainer assumes 0.5.
			bypass(m, n, n.Input(0))
		case n.Is("Conv") && w != nil && len(w.Shape) > 2:
			n.Attrs["kernel_shape"] = w.Shape[2:]
		case n.Is("MaxPool") && allEqual(attribute[[]int](n, "dilations", nil), 1):
			delete(n.Attrs, "dilations")
		case n.Is("Gemm") && w != nil && len(w.Shape) == 2 && n.Input(2) == "":
			bias := graph.NewTensor(graph.Parameter, graph.Layer{Node: n, Weight: w}.Filters())
			n.Inputs = append(n.Inputs[:2], addTensor(m, n.Name+".bias", bias))
		case n.Is("BatchNormalization") && len(shapes[n.Output()]) == 1:
			removeFlatNormalisation(m, n)
		}
	}
	if shapes, err = sampleShapes(m); err != nil {
		return err
	}
	for _, n := range m.Nodes {
		if n.Is("Add", "Sub", "Mul", "Div") {
			reshapeOperand(owned(m, n, 0), len(shapes[n.Output()]))
			reshapeOperand(owned(m, n, 1), len(shapes[n.Output()]))
		}
	}
	return nil
}

func allEqual(values []int, want int) bool {
	return !slices.ContainsFunc(values, func(v int) bool { return v != want })
}

// reshapeOperand gives a per-channel operand the one shape that onnx-go always
// broadcasts correctly: 1×C against vectors, and C×1×1 against images.
func reshapeOperand(t *graph.Tensor, sampleRank int) {
	switch {
	case t == nil:
	case sampleRank == 1 && len(t.Shape) == 1:
		t.Shape = []int{1, t.Shape[0]}
	case sampleRank == 3 && len(t.Shape) == 4 && t.Shape[0] == 1:
		t.Shape = t.Shape[1:]
	}
}

// removeFlatNormalisation replaces a batch normalisation of vectors, which
// onnx-go lacks. It goes into the dense layer before it, or where that layer is
// competitive or absent, into a Mul and an Add.
func removeFlatNormalisation(m *graph.Model, n *graph.Node) {
	gamma, beta, mean, variance := m.Tensors[n.Input(1)], m.Tensors[n.Input(2)], m.Tensors[n.Input(3)], m.Tensors[n.Input(4)]
	if gamma == nil || !allOfSize(len(gamma.Floats), beta, mean, variance) {
		return
	}
	scale, shift := make([]float32, len(gamma.Floats)), make([]float32, len(gamma.Floats))
	for c := range scale {
		scale[c] = gamma.Floats[c] / deviation(n, variance.Floats[c])
		shift[c] = beta.Floats[c] - scale[c]*mean.Floats[c]
	}
	if dense := m.Producer(n.Input(0)); dense.Is("Gemm") && m.Next(dense) == n && scaleOutputs(m, dense, scale, shift) {
		bypass(m, n, n.Input(0))
		return
	}
	i := slices.Index(m.Nodes, n)
	m.Nodes = slices.Replace(m.Nodes, i, i+1, affine(m, n.Name, n.Input(0), n.Output(), 1, scale, shift)...)
}

// scaleOutputs makes a Gemm give scale·y + shift where it gave y.
func scaleOutputs(m *graph.Model, n *graph.Node, scale, shift []float32) bool {
	l, bias := graph.Layer{Node: n, Weight: owned(m, n, 1)}, owned(m, n, 2)
	if l.Weight == nil || len(l.Weight.Shape) != 2 || l.Weight.FilterNorm > 0 || l.Filters() != len(scale) ||
		!allOfSize(len(scale), bias) || attribute[float32](n, "beta", 1) != 1 {
		return false
	}
	for i := range l.Weight.Floats {
		filter, _ := locate(l, i)
		l.Weight.Floats[i] *= scale[filter]
	}
	for c := range bias.Floats {
		bias.Floats[c] = bias.Floats[c]*scale[c] + shift[c]
	}
	return true
}

// sampleShapes returns the shape of one sample of each value that leads to the output.
func sampleShapes(m *graph.Model) (map[string][]int, error) {
	description, err := builder.Describe(m, m.Output)
	if err != nil {
		return nil, err
	}
	shapes := map[string][]int{m.Input.Name: m.Input.Shape}
	for name, shape := range description.Shapes {
		if len(shape) > 0 && m.Tensors[name] == nil {
			shapes[name] = shape[1:]
		}
	}
	return shapes, nil
}
