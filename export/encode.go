package export

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

const (
	producer = "wtaonnx"
	// irVersion is the version of the file format that came with opset 13.
	irVersion = 7
)

// encodeGraph returns a file with the model's nodes and the named tensors.
func encodeGraph(m *graph.Model, tensors []string) (*onnxpb.ModelProto, error) {
	g := &onnxpb.GraphProto{Name: new(producer)}
	for _, n := range m.Nodes {
		node, err := encodeNode(n)
		if err != nil {
			return nil, err
		}
		g.Node = append(g.Node, node)
	}
	for _, name := range tensors {
		t, err := encodeTensor(name, m.Tensors[name], onnxpb.TensorProto_FLOAT)
		if err != nil {
			return nil, err
		}
		g.Initializer = append(g.Initializer, t)
	}
	return &onnxpb.ModelProto{
		IrVersion:    new(int64(irVersion)),
		ProducerName: new(producer),
		OpsetImport:  []*onnxpb.OperatorSetIdProto{{Domain: new(""), Version: new(int64(m.Opset))}},
		Graph:        g,
	}, nil
}

func encodeNode(n *graph.Node) (*onnxpb.NodeProto, error) {
	node := &onnxpb.NodeProto{Name: new(n.Name), OpType: new(n.Op), Input: n.Inputs, Output: n.Outputs}
	if n.Domain != "" {
		node.Domain = new(n.Domain)
	}
	for _, name := range slices.Sorted(maps.Keys(n.Attrs)) {
		attribute, err := encodeAttribute(name, n.Attrs[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", n, err)
		}
		node.Attribute = append(node.Attribute, attribute)
	}
	return node, nil
}

func encodeAttribute(name string, value any) (*onnxpb.AttributeProto, error) {
	a := &onnxpb.AttributeProto{Name: new(name)}
	var err error
	switch v := value.(type) {
	case int:
		a.Type, a.I = new(onnxpb.AttributeProto_INT), new(int64(v))
	case float32:
		a.Type, a.F = new(onnxpb.AttributeProto_FLOAT), new(v)
	case string:
		a.Type, a.S = new(onnxpb.AttributeProto_STRING), []byte(v)
	case []int:
		a.Type, a.Ints = new(onnxpb.AttributeProto_INTS), convert[int64](v)
	case []float32:
		a.Type, a.Floats = new(onnxpb.AttributeProto_FLOATS), v
	case []string:
		a.Type = new(onnxpb.AttributeProto_STRINGS)
		for _, s := range v {
			a.Strings = append(a.Strings, []byte(s))
		}
	case *graph.Tensor:
		a.Type = new(onnxpb.AttributeProto_TENSOR)
		a.T, err = encodeTensor(name, v, onnxpb.TensorProto_FLOAT)
	case onnxpb.AttributeProto_AttributeType:
		a.Type = new(v)
	default:
		err = fmt.Errorf("attribute %q is a %T, which ONNX cannot hold", name, value)
	}
	return a, err
}

// encodeTensor stores floating-point values as floatType, and integers in their own type.
func encodeTensor(name string, t *graph.Tensor, floatType onnxpb.TensorProto_DataType) (*onnxpb.TensorProto, error) {
	p := &onnxpb.TensorProto{Name: new(name), DataType: new(int32(floatType))}
	switch {
	case t.Unsupported != "":
		p.DataType, p.Dims = new(onnxpb.TensorProto_DataType_value[t.Unsupported]), convert[int64](t.Shape)
		return p, nil
	case t.Ints != nil:
		p.DataType = new(onnxpb.TensorProto_DataType_value[cmp.Or(t.IntType, "INT64")])
	}
	return p, overwrite(p, t)
}

// overwrite gives a stored tensor the shape and values of t, and keeps its type.
func overwrite(p *onnxpb.TensorProto, t *graph.Tensor) error {
	p.Dims = convert[int64](t.Shape)
	var err error
	switch {
	case p.Type().IsInt() && t.Ints != nil:
		p.SetInts(t.Ints)
	case p.Type().IsFloat() && t.Ints == nil:
		err = p.SetFloats(t.Floats)
	default:
		err = fmt.Errorf("its new values are not of its type, %s", p.Type())
	}
	if err != nil {
		return fmt.Errorf("tensor %q: %w", p.GetName(), err)
	}
	return nil
}

// declare describes a value to a runtime.
func declare(name string, elements onnxpb.TensorProto_DataType, dims []*dimension) *onnxpb.ValueInfoProto {
	tensor := &onnxpb.TypeProto_Tensor{ElemType: new(int32(elements)), Shape: &onnxpb.TensorShapeProto{Dim: dims}}
	return &onnxpb.ValueInfoProto{
		Name: new(name),
		Type: &onnxpb.TypeProto{Value: &onnxpb.TypeProto_TensorType{TensorType: tensor}},
	}
}

type dimension = onnxpb.TensorShapeProto_Dimension

// dimensions declares a shape, in which 0 stands for an unknown size.
func dimensions(shape []int) []*dimension {
	dims := make([]*dimension, len(shape))
	for i, size := range shape {
		dims[i] = new(dimension)
		if size > 0 {
			dims[i].Value = &onnxpb.TensorShapeProto_Dimension_DimValue{DimValue: int64(size)}
		}
	}
	return dims
}

// convert changes the integer type of a list. An empty list becomes nil.
func convert[To, From int | int64](values []From) []To {
	converted := slices.Grow([]To(nil), len(values))
	for _, v := range values {
		converted = append(converted, To(v))
	}
	return converted
}
