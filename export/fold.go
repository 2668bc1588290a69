package export

import (
	"errors"
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// maxCopied bounds the bytes that a model may repeat, beyond a few copies of
// its weights, so that a small file cannot ask for a large tensor many times.
const maxCopied = 64 << 20

// origin says where in a file a tensor comes from. It is stored, or derived
// from a parent: by a node, or as a copy for a layer that shared the parent.
type origin struct {
	// tensor has the values that the file gives it.
	tensor   *graph.Tensor
	elements onnxpb.TensorProto_DataType
	stored   *onnxpb.TensorProto
	// node is the Constant that holds the tensor, or the node that derives it.
	node   *onnxpb.NodeProto
	parent string
	// perm is set where node transposes the parent.
	perm []int
}

func (o *origin) isCopy() bool { return o.parent != "" && o.node == nil }

// fold returns the tensor that n computes, if n is a Constant or only copies,
// casts, dequantises or rearranges weights. Otherwise it returns nil.
func (f *imported) fold(n *graph.Node, p *onnxpb.NodeProto) (*origin, error) {
	if len(n.Outputs) != 1 || n.Output() == "" {
		return nil, nil
	}
	if n.Is("Constant") {
		return constant(n, p)
	}
	if n.Is(dequantizeOp) {
		return f.dequantised(n, p)
	}
	parent := f.origins[n.Input(0)]
	if parent == nil || parent.tensor.Floats == nil && !n.Is("Identity") {
		return nil, nil
	}
	o := &origin{elements: parent.elements, node: p, parent: n.Input(0)}
	shape, ok := parent.tensor.Shape, false
	switch {
	case n.Is("Identity"):
		ok = true
	case n.Is("Cast"):
		o.elements = onnxpb.TensorProto_DataType(graph.Attr(n, "to", 0))
		ok = o.elements.IsFloat()
	case n.Is("Transpose"):
		o.perm, ok = permutation(n, len(shape))
	default:
		shape, ok = f.reshaped(n, shape)
	}
	if !ok {
		return nil, nil
	}
	if err := f.derive(o); err != nil {
		return nil, err
	}
	if o.tensor.Shape = slices.Clone(shape); o.perm != nil {
		o.tensor = transpose(o.tensor, o.perm)
	}
	return o, nil
}

// dequantised returns the floats that stored integers stand for, so that a quantised layer is a layer too.
func (f *imported) dequantised(n *graph.Node, p *onnxpb.NodeProto) (*origin, error) {
	x, scale, zero := f.origins[n.Input(0)], f.origins[n.Input(1)], f.origins[n.Input(2)]
	if x == nil || len(x.tensor.Ints) == 0 || scale == nil || zero == nil && n.Input(2) != "" {
		return nil, nil
	}
	scales, shape, axis := scale.tensor.Floats, x.tensor.Shape, graph.Attr(n, "axis", 1)
	zeros, inner := make([]int64, len(scales)), 1
	if zero != nil {
		zeros = zero.tensor.Ints
	}
	if axis < 0 {
		axis += len(shape)
	}
	alongAxis := axis >= 0 && axis < len(shape) && slices.Equal(scale.tensor.Shape, shape[axis:axis+1])
	if len(zeros) != len(scales) || len(scales) != 1 && !alongAxis || len(scales) == 0 {
		return nil, nil
	} else if alongAxis {
		inner = graph.Size(shape[axis+1:])
	}
	o := &origin{elements: scale.elements, node: p, parent: n.Input(0)}
	if err := f.derive(o); err != nil {
		return nil, err
	}
	o.tensor = graph.NewTensor(graph.Constant, shape...)
	for i, level := range x.tensor.Ints {
		c := i / inner % len(scales)
		o.tensor.Floats[i] = float32(level-zeros[c]) * scales[c]
	}
	return o, nil
}

// derive gives o a copy of its parent's values.
func (f *imported) derive(o *origin) error {
	parent := f.origins[o.parent]
	if f.copied += bytesIn(parent.tensor); f.copied > 2*f.stored+maxCopied {
		return fmt.Errorf("the model repeats more than %d bytes of its weights", maxCopied)
	}
	o.tensor = parent.tensor.Clone()
	return nil
}

func bytesIn(t *graph.Tensor) int { return 4*len(t.Floats) + 8*len(t.Ints) }

func constant(n *graph.Node, p *onnxpb.NodeProto) (*origin, error) {
	if len(p.Attribute) != 1 {
		return nil, errors.New("a Constant needs exactly one value")
	}
	t := new(graph.Tensor)
	switch v := n.Attrs[p.Attribute[0].GetName()].(type) {
	case *graph.Tensor:
		return &origin{tensor: v, elements: p.Attribute[0].T.Type(), stored: p.Attribute[0].T, node: p}, nil
	case float32:
		t.Floats = []float32{v}
	case []float32:
		t.Shape, t.Floats = []int{len(v)}, append([]float32{}, v...)
	case int:
		t.Ints = []int64{int64(v)}
	case []int:
		t.Shape, t.Ints = []int{len(v)}, append([]int64{}, convert[int64](v)...)
	default:
		t.Unsupported = p.Attribute[0].GetType().String()
	}
	return &origin{tensor: t, elements: onnxpb.TensorProto_FLOAT, node: p}, nil
}

// maxAxes bounds the rank of a reshaped tensor.
const maxAxes = 32

// operand returns a short list that older opsets give as an attribute, and
// newer ones as a second input.
func (f *imported) operand(n *graph.Node, name string) (values []int, ok bool) {
	if n.Input(1) == "" {
		values = graph.Attr[[]int](n, name, nil)
		return values, len(values) <= maxAxes
	}
	if o := f.origins[n.Input(1)]; o != nil && o.tensor.Ints != nil && len(o.tensor.Ints) <= maxAxes {
		return convert[int](o.tensor.Ints), true
	}
	return nil, false
}

// reshaped returns the shape that n gives a tensor without moving its values.
func (f *imported) reshaped(n *graph.Node, shape []int) ([]int, bool) {
	size := graph.Size(shape)
	var result []int
	var ok bool
	switch {
	case size == 0:
	case n.Is("Reshape"):
		result, ok = f.operand(n, "shape")
		result = resolveShape(result, shape)
	case n.Is("Unsqueeze"):
		result, ok = f.operand(n, "axes")
		result = unsqueeze(shape, result)
	case n.Is("Flatten"):
		if axis := graph.Attr(n, "axis", 1); axis >= 0 && axis <= len(shape) {
			result, ok = []int{graph.Size(shape[:axis]), graph.Size(shape[axis:])}, true
		}
	}
	count, err := (&onnxpb.TensorProto{Dims: convert[int64](result)}).Len()
	return result, ok && len(result) > 0 && err == nil && count == size
}

// resolveShape fills in a Reshape's target, where 0 keeps a size and -1 takes the rest.
func resolveShape(target, shape []int) []int {
	target = slices.Clone(target)
	for i := range min(len(target), len(shape)) {
		if target[i] == 0 {
			target[i] = shape[i]
		}
	}
	if i, others := slices.Index(target, -1), -graph.Size(target); i >= 0 && others > 0 {
		target[i] = graph.Size(shape) / others
	}
	return target
}

// unsqueeze inserts axes of size 1. It returns nil if the axes are invalid.
func unsqueeze(shape, axes []int) []int {
	rank := len(shape) + len(axes)
	var result []int
	for axis := range rank {
		switch {
		case slices.Contains(axes, axis) || slices.Contains(axes, axis-rank):
			result = append(result, 1)
		case len(shape) == 0:
			return nil
		default:
			result, shape = append(result, shape[0]), shape[1:]
		}
	}
	return result
}

// permutation returns a Transpose's order of the axes, which defaults to reversed.
func permutation(n *graph.Node, rank int) ([]int, bool) {
	axes := make([]int, rank)
	for i := range axes {
		axes[i] = i
	}
	perm := graph.Attr[[]int](n, "perm", nil)
	if perm == nil {
		slices.Reverse(axes)
		return axes, true
	}
	return perm, slices.Equal(slices.Sorted(slices.Values(perm)), axes)
}

// transpose returns the tensor whose axis i is axis perm[i] of t.
func transpose(t *graph.Tensor, perm []int) *graph.Tensor {
	shape, strides := make([]int, len(perm)), make([]int, len(perm))
	for i, axis := range perm {
		shape[i], strides[i] = t.Shape[axis], graph.Size(t.Shape[axis+1:])
	}
	result := graph.NewTensor(t.Role, shape...)
	for i := range result.Floats {
		from := 0
		for axis, rest := len(shape)-1, i; rest > 0; axis-- {
			from, rest = from+rest%shape[axis]*strides[axis], rest/shape[axis]
		}
		result.Floats[i] = t.Floats[from]
	}
	return result
}
