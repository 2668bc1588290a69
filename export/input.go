package export

import (
	"errors"
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// findInput works out what the model takes.
func (f *imported) findInput() error {
	declared := f.sampleInput()
	if declared == nil {
		return errors.New("the graph has no input")
	}
	in := &f.model.Input
	in.Name = declared.GetName()
	dims := declaredShape(declared)
	if _, err := (&onnxpb.TensorProto{Dims: convert[int64](dims)}).Len(); err != nil {
		return fmt.Errorf("input %q: %w", in.Name, err)
	}
	path := f.pathToConv(in.Name)
	conv := f.convAtEnd(path)
	if len(dims) == 0 && conv != nil {
		dims = make([]int, len(conv.Weight.Shape))
	}
	if len(dims) == 0 {
		return nil
	}
	in.Batch, in.Shape = dims[0], dims[1:]
	if conv != nil && len(dims) < len(conv.Weight.Shape) {
		f.restoreAxes(path, dims, len(conv.Weight.Shape))
	}
	if in.ChannelsLast = channelsLast(in.Shape, path, conv); in.ChannelsLast {
		last := len(in.Shape) - 1
		in.Shape = slices.Concat(in.Shape[last:], in.Shape[:last])
	}
	if conv != nil && len(in.Shape) > 1 && in.Shape[0] == 0 && keepChannels(path) {
		in.Shape[0] = max(conv.Weight.Shape[1]*graph.Attr(conv.Node, "group", 1), 0)
	}
	in.Signal = len(in.Shape) == 2
	f.readPixelFormat(declared)
	return nil
}

// sampleInput returns the input that takes the samples: of those that are not
// weights, the first with the most axes.
func (f *imported) sampleInput() *onnxpb.ValueInfoProto {
	var best *onnxpb.ValueInfoProto
	for _, in := range f.file.Graph.Input {
		if in.GetName() != "" && f.origins[in.GetName()] == nil &&
			(best == nil || len(dimsOf(in)) > len(dimsOf(best))) {
			best = in
		}
	}
	return best
}

func dimsOf(v *onnxpb.ValueInfoProto) []*dimension {
	return v.GetType().GetTensorType().GetShape().GetDim()
}

func elementsOf(v *onnxpb.ValueInfoProto) onnxpb.TensorProto_DataType {
	return onnxpb.TensorProto_DataType(v.GetType().GetTensorType().GetElemType())
}

// declaredShape returns a value's shape, with 0 for each size that is free.
func declaredShape(v *onnxpb.ValueInfoProto) []int {
	var shape []int
	for _, d := range dimsOf(v) {
		shape = append(shape, int(max(d.GetDimValue(), 0)))
	}
	return shape
}

// pathToConv returns the nodes from the input to the first layer, inclusive.
func (f *imported) pathToConv(input string) []*graph.Node {
	arrivals := map[string]*graph.Node{input: nil}
	before := map[*graph.Node]*graph.Node{}
	for _, n := range f.model.Nodes {
		i := slices.IndexFunc(n.Inputs, func(name string) bool { _, ok := arrivals[name]; return ok })
		if i < 0 || n.Is("Shape") {
			continue
		}
		before[n] = arrivals[n.Inputs[i]]
		if n.Is("Conv", "Gemm", "MatMul") {
			var path []*graph.Node
			for ; n != nil; n = before[n] {
				path = append(path, n)
			}
			slices.Reverse(path)
			return path
		}
		for _, name := range n.Outputs {
			if name != "" {
				arrivals[name] = n
			}
		}
	}
	return nil
}

func (f *imported) convAtEnd(path []*graph.Node) *graph.Layer {
	if len(path) == 0 {
		return nil
	}
	n := path[len(path)-1]
	if w := f.model.Tensors[n.Input(1)]; n.Is("Conv") && w != nil && len(w.Shape) > 2 {
		return &graph.Layer{Node: n, Weight: w}
	}
	return nil
}

// restoreAxes handles an input that is flat or lacks its channel axis until the
// graph reshapes it. The values lie in the same order either way, so the model
// takes them in the full shape.
func (f *imported) restoreAxes(path []*graph.Node, dims []int, rank int) {
	i := slices.IndexFunc(path, func(n *graph.Node) bool { return !n.Is(elementwise...) || f.broadcasts(n) })
	n, sample := path[i], slices.Concat([]int{1}, dims[1:])
	var shape []int
	if axes, ok := f.operand(n, "axes"); ok && n.Is("Unsqueeze") {
		shape = unsqueeze(sample, axes)
	}
	if target, ok := f.operand(n, "shape"); ok && n.Is("Reshape") && len(target) > 0 {
		shape = resolveShape(slices.Concat([]int{1}, target[1:]), sample)
	}
	if len(shape) == rank && shape[0] == 1 && slices.Min(shape) >= 0 && graph.Size(shape) == graph.Size(sample) {
		f.model.Input.Shape = shape[1:]
		skip(n)
	}
}

// skip makes a node pass its input on. In the file it stays as it is.
func skip(n *graph.Node) { n.Op, n.Inputs, n.Attrs = "Identity", n.Inputs[:1], graph.Attrs{} }

// broadcasts reports whether n has an operand whose meaning depends on the shape.
func (f *imported) broadcasts(n *graph.Node) bool {
	return slices.ContainsFunc(n.Inputs, func(name string) bool {
		t := f.model.Tensors[name]
		return t != nil && graph.Size(t.Shape) > 1
	})
}

var elementwise = []string{"Add", "Sub", "Mul", "Div", "Cast", "Clip", "Identity", "ImageScaler", "BatchNormalization"}

// keepChannels reports whether the layer at the end of the path gets as many
// channels as the input has.
func keepChannels(path []*graph.Node) bool {
	return !slices.ContainsFunc(path[:len(path)-1], func(n *graph.Node) bool {
		return !n.Is(elementwise...) && !n.Is("Transpose", "Pad", "Resize")
	})
}

// channelsLast tells the layout from how the graph treats the input or, where
// that does not settle it, from which end of the shape looks like channels.
func channelsLast(shape []int, path []*graph.Node, conv *graph.Layer) bool {
	rank := len(shape)
	if rank < 2 {
		return false
	}
	if conv != nil && keepChannels(path) {
		// Follow the convolution's channel axis back to the input.
		axis := 1
		for _, n := range slices.Backward(path) {
			if perm, ok := permutation(n, rank+1); n.Is("Transpose") && ok {
				axis = perm[axis]
			}
		}
		return axis == rank
	}
	few := func(size int) bool { return size >= 1 && size <= 4 }
	return few(shape[rank-1]) && !few(shape[0])
}
