package export

import (
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// makePortable rewrites nodes into equivalent forms that onnx-go, onnx2torch and
// OpenCV also accept.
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
			m.Bypass(n, n.Input(0))
		case n.Is("Conv") && w != nil && len(w.Shape) > 2:
			n.Attrs["kernel_shape"] = w.Shape[2:]
		case n.Is("MaxPool") && allEqual(graph.Attr[[]int](n, "dilations", nil), 1):
			delete(n.Attrs, "dilations")
		case n.Is("Gemm") && w != nil && len(w.Shape) == 2 && n.Input(2) == "":
			bias := graph.NewTensor(graph.Parameter, graph.Layer{Node: n, Weight: w}.Filters())
			n.Inputs = append(n.Inputs[:2], m.AddTensor(n.Name+".bias", bias))
		case n.Is("BatchNormalization") && len(shapes[n.Output()]) == 1:
			m.RemoveFlatNormalisation(n)
		}
	}
	if shapes, err = sampleShapes(m); err != nil {
		return err
	}
	for _, n := range slices.Clone(m.Nodes) {
		if row := shapes[n.Output()]; n.Is("Div") && len(row) == 1 && slices.Equal(shapes[n.Input(1)], []int{1}) {
			widenDivisor(m, n, row[0])
		}
		if n.Is("Add", "Sub", "Mul", "Div") {
			reshapeOperand(m.Owned(n, 0), len(shapes[n.Output()]))
			reshapeOperand(m.Owned(n, 1), len(shapes[n.Output()]))
		}
	}
	return nil
}

// widenDivisor repeats a sample's one divisor along its row, as OpenCV 4.6 cannot broadcast it.
func widenDivisor(m *graph.Model, div *graph.Node, width int) {
	shape := m.AddTensor(div.Name+".width", &graph.Tensor{Shape: []int{2}, Ints: []int64{1, int64(width)}})
	name := m.FreshName(div.Name + ".divisor")
	m.Nodes = slices.Insert(m.Nodes, slices.Index(m.Nodes, div), &graph.Node{Name: name, Op: "Expand",
		Inputs: []string{div.Input(1), shape}, Outputs: []string{name}, Attrs: graph.Attrs{}})
	div.Inputs[1] = name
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
