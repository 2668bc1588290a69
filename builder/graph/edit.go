package graph

import (
	"slices"
)

// Rename changes the name of a value or tensor wherever the model uses it.
func (m *Model) Rename(old, name string) {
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

// ClaimName takes a name from whatever has it, and gives it to the value, if any.
func (m *Model) ClaimName(value, name string) {
	if value == name {
		return
	}
	m.Rename(name, m.FreshName(name))
	if value != "" {
		m.Rename(value, name)
	}
}

// Bypass removes a node, whose readers get the given input of it instead.
func (m *Model) Bypass(n *Node, input string) {
	m.Nodes = slices.DeleteFunc(m.Nodes, func(other *Node) bool { return other == n })
	m.Rename(n.Output(), input)
}

// AddTensor stores t under a free name like the given one, which it returns.
func (m *Model) AddTensor(name string, t *Tensor) string {
	if m.Tensors == nil {
		m.Tensors = map[string]*Tensor{}
	}
	name = m.FreshName(name)
	m.Tensors[name] = t
	return name
}

// Owned returns a node's i-th input, if it is a tensor that no other node reads.
func (m *Model) Owned(n *Node, i int) *Tensor {
	if t := m.Tensors[n.Input(i)]; t != nil && len(t.Floats) > 0 && len(m.Consumers(n.Input(i))) == 1 {
		return t
	}
	return nil
}

// Attr returns a node's attribute, or the default that ONNX gives it.
func Attr[T any](n *Node, name string, otherwise T) T {
	if value, ok := n.Attrs[name].(T); ok {
		return value
	}
	return otherwise
}
