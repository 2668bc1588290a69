package export

import (
	"errors"
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// The names of an exported model's input and output.
const (
	imageName         = "image"
	signalName        = "signal"
	logitsName        = "logits"
	probabilitiesName = "probabilities"
)

// encodeBuilt rewrites m to meet the contract in docs/onnx.md, and encodes it.
func encodeBuilt(m *graph.Model, opts Options) (*onnxpb.ModelProto, error) {
	if err := checkBuilt(m); err != nil {
		return nil, err
	}
	shapes, err := sampleShapes(m)
	if err != nil {
		return nil, err
	}
	outputShape := shapes[m.Output]
	m.Nodes = m.Ancestors(m.Output)
	if err := moveNormalisationInside(m); err != nil {
		return nil, err
	}
	for _, l := range m.Layers() {
		foldGain(m, l)
	}
	if err := makePortable(m); err != nil {
		return nil, err
	}

	input := imageName
	if m.Input.Signal {
		input = signalName
	}
	claimName(m, m.Input.Name, input)
	claimName(m, m.Output, logitsName)
	output := logitsName
	if opts.Probabilities {
		claimName(m, "", probabilitiesName)
		m.Nodes = append(m.Nodes, softmax(m, probabilitiesName))
		output = probabilitiesName
	}

	file, err := encodeGraph(m, tensorsInUse(m))
	if err != nil {
		return nil, err
	}
	file.Graph.Input = []*onnxpb.ValueInfoProto{declareBatch(input, m.Input.Shape)}
	file.Graph.Output = []*onnxpb.ValueInfoProto{declareBatch(output, outputShape)}
	return file, writeMetadata(file, m)
}

func checkBuilt(m *graph.Model) error {
	switch {
	case m.Opset < 1 || m.Input.Name == "" || len(m.Input.Shape) == 0:
		return errors.New("the model states no opset or no input")
	case m.Input.ChannelsLast || m.Input.BGR:
		return errors.New("a model built here takes its channels first, in RGB order")
	case m.Producer(m.Output) == nil:
		return fmt.Errorf("no node computes the output %q", m.Output)
	}
	return nil
}

// affine returns nodes that scale and shift each channel of samples of a rank.
func affine(m *graph.Model, name, input, output string, rank int, scale, shift []float32) []*graph.Node {
	shape := slices.Repeat([]int{1}, rank)
	shape[0] = len(scale)
	constant := func(suffix string, values []float32) string {
		return addTensor(m, name+suffix, &graph.Tensor{Shape: shape, Floats: values})
	}
	scaled := m.FreshName(name + ".scaled")
	return []*graph.Node{
		{Name: m.FreshName(name + ".mul"), Op: "Mul", Inputs: []string{input, constant(".factor", scale)}, Outputs: []string{scaled}},
		{Name: m.FreshName(name + ".add"), Op: "Add", Inputs: []string{scaled, constant(".offset", shift)}, Outputs: []string{output}},
	}
}

func softmax(m *graph.Model, output string) *graph.Node {
	return &graph.Node{
		Name: m.FreshName("softmax"), Op: "Softmax",
		Inputs: []string{m.Output}, Outputs: []string{output}, Attrs: graph.Attrs{"axis": 1},
	}
}

func declareBatch(name string, sample []int) *onnxpb.ValueInfoProto {
	batch := &dimension{Value: &onnxpb.TensorShapeProto_Dimension_DimParam{DimParam: "batch"}}
	return declare(name, onnxpb.TensorProto_FLOAT, append([]*dimension{batch}, dimensions(sample)...))
}

// tensorsInUse names the tensors that nodes read, in the order that they do.
func tensorsInUse(m *graph.Model) []string {
	var names []string
	seen := map[string]bool{}
	for _, n := range m.Nodes {
		for _, name := range n.Inputs {
			if m.Tensors[name] != nil && !seen[name] {
				seen[name], names = true, append(names, name)
			}
		}
	}
	return names
}

// moveNormalisationInside turns the steps that m.Input asks of the caller into
// nodes, so that the file takes samples as they are.
func moveNormalisationInside(m *graph.Model) error {
	in := m.Input
	m.Input.Scale, m.Input.Mean, m.Input.Deviation = 1, nil, nil
	scale, shift, err := in.Affine()
	if err != nil || in.Plain() {
		return err
	}
	normalised := m.FreshName("normalised")
	rename(m, in.Name, normalised)
	m.Input.Name = in.Name
	m.Nodes = slices.Insert(m.Nodes, 0, affine(m, "input", in.Name, normalised, len(in.Shape), scale, shift)...)
	return nil
}
