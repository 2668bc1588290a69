package export

import (
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

func sameValues(a, b *graph.Tensor) bool {
	return slices.Equal(a.Shape, b.Shape) && slices.Equal(a.Ints, b.Ints) &&
		slices.EqualFunc(a.Floats, b.Floats, func(x, y float32) bool {
			return math.Float32bits(x) == math.Float32bits(y)
		})
}

// writeChangedTensors stores new values where the old ones were. A tensor that
// was derived from a shared one is detached when either of them changes.
func (p *patch) writeChangedTensors() error {
	changed := map[string]bool{}
	for _, name := range p.order {
		o, t := p.origins[name], p.m.Tensors[name]
		if t == nil {
			t = o.tensor
		}
		changed[name] = !sameValues(t, o.tensor)
		if !changed[name] && !changed[o.parent] {
			continue
		}
		var err error
		if root, values := p.traceBack(o, t); changed[name] && root.stored != nil {
			err = overwrite(root.stored, values)
		} else {
			err = p.detach(name, o, t)
		}
		if err != nil {
			return err
		}
		if !slices.Equal(t.Shape, o.tensor.Shape) {
			p.redeclare(name, t.Shape)
		}
	}
	return nil
}

// redeclare states a tensor's new shape wherever the file stated the old one.
func (p *patch) redeclare(name string, shape []int) {
	p.eachDeclaration(func(v *onnxpb.ValueInfoProto) {
		if declared := v.GetType().GetTensorType(); declared != nil && v.GetName() == name {
			declared.Shape = &onnxpb.TensorShapeProto{Dim: dimensions(shape)}
		}
	})
}

// traceBack undoes the nodes that derive a tensor for as long as nothing else
// depends on them. It returns where it got to, and the values needed there.
func (p *patch) traceBack(o *origin, t *graph.Tensor) (*origin, *graph.Tensor) {
	for o.parent != "" && !o.isCopy() && p.reads[o.parent] == 1 && slices.Equal(t.Shape, o.tensor.Shape) {
		if o.perm != nil {
			inverse := make([]int, len(o.perm))
			for i, axis := range o.perm {
				inverse[axis] = i
			}
			t = transpose(t, inverse)
		}
		o = p.origins[o.parent]
		t = &graph.Tensor{Shape: o.tensor.Shape, Floats: t.Floats, Ints: t.Ints}
	}
	return o, t
}

func (p *patch) detach(name string, o *origin, t *graph.Tensor) error {
	p.detached[name] = true
	if o.node != nil {
		p.removed[o.node] = true
	}
	return p.addInitializer(name, t, o.elements)
}

// writeNewTensors adds the tensors that the source lacks, such as a new bias,
// in the type of the weights beside them.
func (p *patch) writeNewTensors() error {
	elements := onnxpb.TensorProto_FLOAT
	if layers := p.model.Layers(); len(layers) > 0 {
		elements = p.origins[layers[0].Input(1)].elements
	}
	added := map[string]bool{}
	for _, n := range p.m.Nodes {
		if w := p.origins[n.Input(1)]; w != nil && w.tensor.Role == graph.Parameter {
			elements = w.elements
		}
		for _, name := range n.Inputs {
			if t := p.m.Tensors[name]; t != nil && p.origins[name] == nil && !added[name] {
				added[name] = true
				if err := p.addInitializer(name, t, elements); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (f *imported) addInitializer(name string, t *graph.Tensor, elements onnxpb.TensorProto_DataType) error {
	stored, err := encodeTensor(name, t, elements)
	if err != nil {
		return err
	}
	if t.Ints != nil && elements.IsInt() && f.origins[name] != nil {
		stored.DataType = new(int32(elements))
		stored.SetInts(t.Ints)
	}
	g := f.file.Graph
	g.Initializer = append(g.Initializer, stored)
	if f.file.GetIrVersion() < 4 { // until then every initializer had to be an input too
		g.Input = append(g.Input, declare(name, stored.Type(), dimensions(t.Shape)))
	}
	return nil
}
