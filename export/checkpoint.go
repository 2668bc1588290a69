package export

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// checkpoint holds what ONNX's own fields cannot say about a model.
type checkpoint struct {
	Input  graph.Input
	Output string
	// Classes are bytes because JSON would alter a name that is not UTF-8.
	Classes [][]byte
	// Tensors describes the file's initializers, in order. If one more follows
	// them, it holds the bytes of the model's Source.
	Tensors []tensorState
}

type tensorState struct {
	Role        graph.Role `json:",omitempty"`
	FilterNorm  float32    `json:",omitempty"`
	Unsupported string     `json:",omitempty"`
}

func encodeCheckpoint(m *graph.Model) (*onnxpb.ModelProto, error) {
	names := slices.Sorted(maps.Keys(m.Tensors))
	file, err := encodeGraph(m, names)
	if err != nil {
		return nil, err
	}
	state := checkpoint{Input: m.Input, Output: m.Output}
	for _, class := range m.Classes {
		state.Classes = append(state.Classes, []byte(class))
	}
	for _, name := range names {
		t := m.Tensors[name]
		state.Tensors = append(state.Tensors, tensorState{t.Role, t.FilterNorm, t.Unsupported})
	}
	g := file.Graph
	if m.Source != nil {
		g.Initializer = append(g.Initializer, &onnxpb.TensorProto{
			Name: new(m.FreshName("source")), DataType: new(int32(onnxpb.TensorProto_UINT8)),
			Dims: []int64{int64(len(m.Source))}, RawData: m.Source,
		})
	}
	// For viewers only.
	g.Input = []*onnxpb.ValueInfoProto{{Name: new(m.Input.Name)}}
	g.Output = []*onnxpb.ValueInfoProto{{Name: new(m.Output)}}
	return file, setMetadata(file, m.Metadata, map[string]any{checkpointKey: state})
}

func decodeCheckpoint(file *onnxpb.ModelProto) (*graph.Model, error) {
	m := &graph.Model{Opset: opsetOf(file), Tensors: map[string]*graph.Tensor{}}
	var state checkpoint
	if err := takeMetadata(m, file, map[string]any{checkpointKey: &state}); err != nil {
		return nil, err
	}
	m.Input, m.Output = state.Input, state.Output
	for _, class := range state.Classes {
		m.Classes = append(m.Classes, string(class))
	}
	stored := file.Graph.Initializer
	switch len(stored) - len(state.Tensors) {
	case 0:
	case 1:
		m.Source = stored[len(state.Tensors)].RawData
	default:
		return nil, errors.New("the checkpoint is damaged: it does not hold the tensors that it lists")
	}
	var d decoder
	for i, s := range state.Tensors {
		t, err := d.tensor(stored[i])
		if err != nil {
			return nil, fmt.Errorf("tensor %q: %w", stored[i].GetName(), err)
		}
		t.Role, t.FilterNorm = s.Role, s.FilterNorm
		if t.Unsupported != "" {
			t.Unsupported = s.Unsupported
		}
		m.Tensors[stored[i].GetName()] = t
	}
	nodes, err := sortNodes(file.Graph.Node)
	if err != nil {
		return nil, err
	}
	for _, p := range nodes {
		n, err := d.node(p)
		if err != nil {
			return nil, err
		}
		m.Nodes = append(m.Nodes, n)
	}
	return m, nil
}
