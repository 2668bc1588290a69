package export

import (
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// maxIntegers bounds the integer values in a model, each of which takes eight
// bytes of memory for as little as one of the file.
const maxIntegers = 64 << 20

// decoder turns ONNX's messages into the types of package graph.
type decoder struct {
	// integers counts the integer values so far, and stored the bytes of all tensors.
	integers, stored int
}

func (d *decoder) tensor(p *onnxpb.TensorProto) (*graph.Tensor, error) {
	size, err := p.Len()
	if err != nil {
		return nil, err
	}
	t := &graph.Tensor{Shape: convert[int](p.Dims)}
	switch {
	case p.Type().IsFloat():
		t.Floats, err = p.Floats()
	case p.Type().IsInt():
		if d.integers += size; d.integers > maxIntegers {
			return nil, fmt.Errorf("the model has more than %d integer values", maxIntegers)
		}
		if t.Ints, err = p.Ints(); p.Type() != onnxpb.TensorProto_INT64 {
			t.IntType = p.Type().String()
		}
	default:
		t.Unsupported = p.Type().String()
	}
	d.stored += bytesIn(t)
	return t, err
}

func (d *decoder) node(p *onnxpb.NodeProto) (*graph.Node, error) {
	n := (&graph.Node{Name: p.GetName(), Op: p.GetOpType(), Inputs: p.Input, Outputs: p.Output}).Clone()
	if !isStandard(p.GetDomain()) {
		n.Domain = p.GetDomain()
	}
	n.Attrs = make(graph.Attrs, len(p.Attribute))
	for _, a := range p.Attribute {
		value, err := d.attribute(a)
		if err != nil {
			return nil, fmt.Errorf("%s, attribute %q: %w", n, a.GetName(), err)
		}
		n.Attrs[a.GetName()] = value
	}
	return n, nil
}

// attribute returns an attribute's value, or only its type where package graph
// has none for it.
func (d *decoder) attribute(a *onnxpb.AttributeProto) (any, error) {
	switch a.GetType() {
	case onnxpb.AttributeProto_INT:
		return int(a.GetI()), nil
	case onnxpb.AttributeProto_FLOAT:
		return a.GetF(), nil
	case onnxpb.AttributeProto_STRING:
		return string(a.S), nil
	case onnxpb.AttributeProto_INTS:
		return convert[int](a.Ints), nil
	case onnxpb.AttributeProto_FLOATS:
		return a.Floats, nil
	case onnxpb.AttributeProto_STRINGS:
		texts := make([]string, len(a.Strings))
		for i, s := range a.Strings {
			texts[i] = string(s)
		}
		return texts, nil
	case onnxpb.AttributeProto_TENSOR:
		if a.T != nil {
			return d.tensor(a.T)
		}
	}
	return a.GetType(), nil
}

func isStandard(domain string) bool { return domain == "" || domain == "ai.onnx" }

// opsetOf returns the version of the standard operators, 0 if there is none.
// Of several entries ONNX takes the highest.
func opsetOf(file *onnxpb.ModelProto) int {
	version := 0
	for _, set := range file.OpsetImport {
		if isStandard(set.GetDomain()) {
			version = max(version, int(set.GetVersion()))
		}
	}
	return version
}

// describe names a node of a file in an error, by its result if it has no name.
func describe(p *onnxpb.NodeProto) string {
	if p.GetName() == "" && len(p.Output) > 0 {
		return fmt.Sprintf("the %s that computes %q", p.GetOpType(), p.Output[0])
	}
	return fmt.Sprintf("%s %q", p.GetOpType(), p.GetName())
}
