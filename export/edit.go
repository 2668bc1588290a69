package export

import (
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// rename changes the name of a value or tensor wherever the model uses it.
func rename(m *graph.Model, old, name string) {
	replace := func(s *string) {
		if *s == old {
			*s = name
		}
	}
	replace(&m.Input.Name)
	replace(&m.Output)
	for _, n := range m.Nodes {
		for _, names := range [][]string{n.Inputs, n.Outputs} {
			for i := range names {
				replace(&names[i])
			}
		}
	}
	if t := m.Tensors[old]; t != nil {
		delete(m.Tensors, old)
		m.Tensors[name] = t
	}
}

// claimName takes a name from whatever has it, and gives it to the value, if any.
func claimName(m *graph.Model, value, name string) {
	if value == name {
		return
	}
	rename(m, name, m.FreshName(name))
	if value != "" {
		rename(m, value, name)
	}
}

// bypass removes a node, whose readers get the given input of it instead.
func bypass(m *graph.Model, n *graph.Node, input string) {
	m.Nodes = slices.DeleteFunc(m.Nodes, func(other *graph.Node) bool { return other == n })
	rename(m, n.Output(), input)
}

// addTensor stores t under a free name like the given one, which it returns.
func addTensor(m *graph.Model, name string, t *graph.Tensor) string {
	if m.Tensors == nil {
		m.Tensors = map[string]*graph.Tensor{}
	}
	name = m.FreshName(name)
	m.Tensors[name] = t
	return name
}

// owned returns a node's i-th input, if it is a tensor that no other node reads.
func owned(m *graph.Model, n *graph.Node, i int) *graph.Tensor {
	if t := m.Tensors[n.Input(i)]; t != nil && len(t.Floats) > 0 && len(m.Consumers(n.Input(i))) == 1 {
		return t
	}
	return nil
}

// attribute returns a node's attribute, or the default that ONNX gives it.
func attribute[T any](n *graph.Node, name string, otherwise T) T {
	if value, ok := n.Attrs[name].(T); ok {
		return value
	}
	return otherwise
}
