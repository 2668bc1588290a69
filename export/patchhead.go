package export

import (
	"slices"
	"strconv"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
	"github.com/wtaonnx/wtaonnx/internal/text"
)

// adaptToHead brings what follows the head in line with the model's classes.
func (p *patch) adaptToHead() {
	old, head := p.model.Head(), p.m.Head()
	if old == nil || head == nil || old.Filters() == head.Filters() && slices.Equal(p.model.Classes, p.m.Classes) {
		return
	}
	if old.Filters() != head.Filters() {
		p.resizeScores(head, old.Filters())
	}
	names, numbers := labels(p.m.Classes, max(head.Filters(), 2))
	for _, n := range p.m.Nodes {
		switch {
		case n.Op == "ZipMap" && n.Attrs["classlabels_strings"] != nil:
			n.Attrs["classlabels_strings"] = names
		case n.Op == "ZipMap" && n.Attrs["classlabels_int64s"] != nil:
			n.Attrs["classlabels_int64s"] = numbers
		case (n.Op == "ArrayFeatureExtractor" || n.Is("Gather")) && p.m.Producer(n.Input(1)).Is("ArgMax", "TopK"):
			p.relabel(n.Input(0), names, numbers)
		}
	}
	// Another tool's list of the old classes would now mislead.
	for key, list := range p.m.Metadata {
		if isClassKey(key) && p.model.Classes != nil && slices.Equal(text.List(list), p.model.Classes) {
			p.m.Metadata[key] = formatClasses(names, list)
		}
	}
}

// resizeScores corrects the number of classes in the declared shapes after the
// head, and in the targets of the Reshapes there.
func (p *patch) resizeScores(head *graph.Layer, old int) {
	// classAxis finds the classes in a shape, never in the batch.
	classAxis := func(shape []int) int {
		if len(shape) < 2 {
			return slices.Index(shape, old)
		}
		if i := slices.Index(shape[1:], old); i >= 0 {
			return i + 1
		}
		return -1
	}
	scores, flat := map[string]bool{head.Output(): true}, map[string]bool{}
	for _, n := range p.m.Nodes {
		if n.Is("ArgMax", "TopK", "Shape") ||
			!slices.ContainsFunc(n.Inputs, func(name string) bool { return scores[name] }) {
			continue
		}
		for _, name := range n.Outputs {
			scores[name], flat[name] = name != "", n.Is("Flatten") || flat[n.Input(0)]
		}
		if target := p.m.Tensors[n.Input(1)]; n.Is("Reshape") && target != nil {
			if i := classAxis(convert[int](target.Ints)); i >= 0 {
				target.Ints[i] = int64(head.Filters())
			}
		}
	}
	p.eachDeclaration(func(v *onnxpb.ValueInfoProto) {
		if shape := v.GetType().GetTensorType().GetShape(); shape != nil && old == 1 && flat[v.GetName()] {
			shape.Dim = append(append(shape.Dim, new(dimension))[:1], dimensions([]int{head.Filters()})...)
		} else if i := classAxis(declaredShape(v)); i >= 0 && scores[v.GetName()] {
			dimsOf(v)[i].Value = &onnxpb.TensorShapeProto_Dimension_DimValue{DimValue: int64(head.Filters())}
		}
	})
}

// labels returns the classes as text and as numbers. Unless all the names are
// numbers, the numbers are positions.
func labels(classes []string, count int) (names []string, numbers []int) {
	positions := make([]int, count)
	for i := range positions {
		positions[i] = i
		names = append(names, strconv.Itoa(i))
	}
	if len(classes) == count {
		names = classes
	}
	for _, name := range names {
		number, err := strconv.Atoi(name)
		if err != nil {
			return names, positions
		}
		numbers = append(numbers, number)
	}
	return names, numbers
}

// relabel replaces the table in which the graph looks up the winning class.
func (p *patch) relabel(table string, names []string, numbers []int) {
	o := p.origins[table]
	switch {
	case o == nil:
	case o.tensor.Ints != nil:
		p.m.Tensors[table] = &graph.Tensor{Shape: []int{len(numbers)}, Ints: convert[int64](numbers)}
	case o.stored.Type() == onnxpb.TensorProto_STRING:
		o.stored.Dims, o.stored.StringData = []int64{int64(len(names))}, nil
		for _, name := range names {
			o.stored.StringData = append(o.stored.StringData, []byte(name))
		}
		p.redeclare(table, []int{len(names)})
	}
}
