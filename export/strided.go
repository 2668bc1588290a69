package export

import (
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// skipStridedViews leaves out the views that change nothing. PyTorch's dynamo exporter writes a view with
// strides of its own, as in ConvNeXt's last pooling, as Gather(Reshape(x), Add(Loop(…), offset)).
func (f *imported) skipStridedViews() error {
	shapes, producers := map[string][]int{}, map[string]*graph.Node{}
	for _, v := range f.file.Graph.ValueInfo {
		shapes[v.GetName()] = declaredShape(v)
	}
	for _, n := range f.model.Nodes {
		for _, name := range n.Outputs {
			producers[name] = n
		}
		flatten, indices := producers[n.Input(0)], producers[n.Input(1)]
		if !n.Is("Gather") || !flatten.Is("Reshape") || f.reads[flatten.Output()] > 1 || !indices.Is("Add") {
			continue
		}
		// A view that is as large as its tensor can have no offset.
		loop, shape := producers[indices.Input(0)], shapes[n.Output()]
		if loop.Is("Loop") && slices.Equal(shape, shapes[flatten.Input(0)]) &&
			keepOrder(f.stridesOf(f.nodes[loop.Name]), shape) {
			skip(flatten)
			skip(n)
		}
	}
	return nil
}

// stridesOf returns those of the loop in which PyTorch computes a view's indices, and nil for any other loop.
func (f *imported) stridesOf(loop *onnxpb.NodeProto) []int64 {
	bodies := subgraphs(loop)
	if len(bodies) != 1 || !slices.ContainsFunc(loop.MetadataProps, func(entry *onnxpb.StringStringEntryProto) bool {
		return strings.HasSuffix(entry.GetValue(), "aten.as_strided.default")
	}) {
		return nil
	}
	for _, n := range slices.Backward(bodies[0].Node) { // it looks up a size, and then a stride
		if n.GetOpType() == "Gather" && len(n.Input) > 0 {
			if strides := f.origins[n.Input[0]]; strides != nil {
				return strides.tensor.Ints
			}
			break
		}
	}
	return nil
}

// keepOrder reports whether strides visit the values of a shape as they lie. A free size is 0.
func keepOrder(strides []int64, shape []int) bool {
	if len(strides) != len(shape) || len(shape) == 0 {
		return false
	}
	for axis, size := range shape {
		if size != 1 && (strides[axis] <= 0 || strides[axis] != int64(graph.Size(shape[axis+1:]))) {
			return false
		}
	}
	return true
}
