package export

import (
	"fmt"
	"slices"

	onnx "github.com/owulveryck/onnx-go"
	"github.com/owulveryck/onnx-go/backend/x/gorgonnx"
	"gorgonia.org/tensor"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// onnxGoCanRun reports whether onnx-go v0.5.0 computes a file correctly. It
// ignores attributes that it does not know, and panics on goroutines of its own,
// so only what has been tried is allowed.
func onnxGoCanRun(m *graph.Model, file *onnxpb.ModelProto) bool {
	g := file.GetGraph()
	if g == nil || len(g.Node) != len(m.Nodes) || len(g.Output) != 1 || len(g.Input) != 1 ||
		elementsOf(g.Input[0]) != onnxpb.TensorProto_FLOAT || len(dimsOf(g.Input[0])) != 4 || m.Input.ChannelsLast ||
		slices.ContainsFunc(g.Initializer,
			func(t *onnxpb.TensorProto) bool { return t.Type() != onnxpb.TensorProto_FLOAT }) {
		return false
	}
	shapes, err := sampleShapes(m)
	return err == nil && !slices.ContainsFunc(m.Nodes, func(n *graph.Node) bool { return !onnxGoKnows(m, n, shapes) })
}

func onnxGoKnows(m *graph.Model, n *graph.Node, shapes map[string][]int) bool {
	in, operand := shapes[n.Input(0)], m.Tensors[n.Input(1)]
	if n.Domain != "" || len(n.Outputs) != 1 || len(in) == 0 {
		return false
	}
	switch n.Op {
	case "Relu":
		return true
	case "Conv":
		return hasPlainWindow(n) && graph.Attr(n, "group", 1) == 1
	case "MaxPool":
		return hasPlainWindow(n) && n.Attrs["dilations"] == nil && graph.Attr(n, "ceil_mode", 0) == 0
	case "BatchNormalization", "GlobalAveragePool":
		return len(in) == 3
	case "Flatten":
		return graph.Attr(n, "axis", 1) == 1
	case "Gemm":
		bias := m.Tensors[n.Input(2)]
		return bias != nil && len(bias.Shape) == 1 && graph.Attr(n, "transA", 0) == 0
	case "Softmax":
		return len(in) == 1 && n.Input(0) == m.Output
	case "Add", "Sub", "Mul", "Div":
		if operand == nil {
			return n.Is("Add") && n.Input(0) != n.Input(1) && slices.Equal(in, shapes[n.Input(1)])
		}
		return len(operand.Shape) == 0 || len(in) == 3 && len(operand.Shape) == 3 ||
			len(in) == 1 && len(operand.Shape) == 2
	}
	return false
}

// hasPlainWindow reports whether a window is 2-D, with one padding on all sides.
func hasPlainWindow(n *graph.Node) bool {
	pads := graph.Attr[[]int](n, "pads", nil)
	return len(graph.Attr[[]int](n, "kernel_shape", nil)) == 2 && (len(pads) == 0 || allEqual(pads, pads[0])) &&
		graph.Attr(n, "auto_pad", "NOTSET") == "NOTSET" && allEqual(graph.Attr[[]int](n, "dilations", nil), 1)
}

// runOnnxGo runs the file that m was read from on samples with the channels last.
// Each call loads the file afresh, because a run overwrites some of the weights.
func runOnnxGo(m *graph.Model, samples []float32) (result []float32, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("onnx-go: %v", cause)
		}
	}()
	backend := gorgonnx.NewGraph()
	model := onnx.NewModel(backend)
	if err := model.UnmarshalBinary(m.Source); err != nil {
		return nil, err
	}
	input := channelsFirst(m.Input, samples)
	if err := model.SetInput(0,
		tensor.New(tensor.WithShape(input.Shape...), tensor.WithBacking(input.Floats))); err != nil {
		return nil, err
	}
	if err := backend.Run(); err != nil {
		return nil, err
	}
	outputs, err := model.GetOutputTensors()
	if err != nil {
		return nil, err
	}
	return outputs[0].(*tensor.Dense).Float32s(), nil
}

// channelsFirst returns the batch that a graph receives for the samples.
func channelsFirst(in graph.Input, samples []float32) *graph.Tensor {
	channels, positions := in.Shape[0], graph.Size(in.Shape[1:])
	batch := graph.NewTensor(graph.Constant, append([]int{len(samples) / (channels * positions)}, in.Shape...)...)
	scale, shift, _ := in.Affine() // the model has run
	for i, v := range samples {
		sample, position, c := i/channels/positions, i/channels%positions, i%channels
		if in.BGR {
			c = channels - 1 - c
		}
		batch.Floats[(sample*channels+c)*positions+position] = v*scale[c] + shift[c]
	}
	return batch
}
