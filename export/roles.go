package export

import (
	"fmt"
	"strconv"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

const (
	learned  = graph.Parameter
	measured = graph.Statistic
)

// inputRoles gives the roles of an operator's inputs from the second on.
var inputRoles = map[string][]graph.Role{
	"Conv":                  {learned, learned},
	"ConvTranspose":         {learned, learned},
	"Gemm":                  {learned, learned},
	"MatMul":                {learned},
	"PRelu":                 {learned},
	"BatchNormalization":    {learned, learned, measured, measured},
	"InstanceNormalization": {learned, learned},
	"GroupNormalization":    {learned, learned},
	"LayerNormalization":    {learned, learned},
}

// assignRoles marks the tensors that training may change. All others, such as
// those of preprocessing, stay constant.
func (f *imported) assignRoles() error {
	uses := map[string]int{}
	for name, readers := range f.readers {
		uses[name] = len(readers)
	}
	claim := func(n *graph.Node, i int, role graph.Role) error {
		name := n.Input(i)
		t := f.model.Tensors[name]
		if t == nil || len(t.Floats) == 0 || t.Role != graph.Constant {
			return nil
		}
		if uses[name] > 1 {
			uses[name]--
			if err := f.copyInput(n, i); err != nil {
				return fmt.Errorf("%s: %w", n, err)
			}
		}
		f.model.Tensors[n.Inputs[i]].Role = role
		return nil
	}
	for _, n := range f.model.Nodes {
		if n.Domain != "" {
			continue
		}
		for i, role := range inputRoles[n.Op] {
			if err := claim(n, i+1, role); err != nil {
				return err
			}
		}
	}
	for _, l := range f.model.Layers() {
		if add, i := f.laterBias(l); add != nil {
			if err := claim(add, i, graph.Parameter); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyInput gives a node its own copy of a tensor that it shares.
func (f *imported) copyInput(n *graph.Node, i int) error {
	o := &origin{parent: n.Inputs[i], elements: f.origins[n.Inputs[i]].elements}
	if err := f.derive(o); err != nil {
		return err
	}
	base := n.Name + ".input" + strconv.Itoa(i)
	name := base
	for k := 2; f.values[name]; k++ {
		name = base + "_" + strconv.Itoa(k)
	}
	f.define(name, o)
	f.use(name)
	n.Inputs[i] = name
	return nil
}

// laterBias finds the Add that gives a layer without a bias one value for each
// filter, and which of its inputs holds them.
func (f *imported) laterBias(l graph.Layer) (add *graph.Node, input int) {
	if l.Input(2) != "" {
		return nil, 0
	}
	value := l.Output()
	n := f.next(value)
	for n.Is("Transpose", "Reshape", "Squeeze", "Identity") && n.Input(0) == value {
		value = n.Output()
		n = f.next(value)
	}
	for i := range 2 {
		if n.Is("Add") && f.model.Tensors[n.Input(i)] != nil && len(f.model.Tensors[n.Input(i)].Floats) == l.Filters() {
			return n, i
		}
	}
	return nil, 0
}
