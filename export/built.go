package export

import (
	"errors"
	"fmt"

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
	prototypes, err := prototypesOf(m, opts)
	if err != nil {
		return nil, err
	}
	shapes, err := sampleShapes(m)
	if err != nil {
		return nil, err
	}
	outputShape := shapes[m.Output]
	m.Nodes = m.Ancestors(m.Output)
	if err := m.MoveNormalisationInside(); err != nil {
		return nil, err
	}
	for _, l := range m.Layers() {
		m.FoldGain(l)
	}
	if err := makePortable(m); err != nil {
		return nil, err
	}

	input := imageName
	if m.Input.Signal {
		input = signalName
	}
	m.ClaimName(m.Input.Name, input)
	m.ClaimName(m.Output, logitsName)
	output := logitsName
	if opts.Probabilities {
		m.ClaimName("", probabilitiesName)
		m.Nodes = append(m.Nodes, softmax(m, probabilitiesName))
		output = probabilitiesName
	}

	file, err := encodeGraph(m, tensorsInUse(m))
	if err != nil {
		return nil, err
	}
	file.Graph.Input = []*onnxpb.ValueInfoProto{declareBatch(input, m.Input.Shape)}
	file.Graph.Output = []*onnxpb.ValueInfoProto{declareBatch(output, outputShape)}
	if err := writeMetadata(file, m); err != nil {
		return nil, err
	}
	return file, writePrototypes(file, prototypes, opts.Embedding)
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
