package graph

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// Model is a network with its weights.
type Model struct {
	// Opset is the version of the ONNX operator set that gives Nodes their meaning.
	Opset int
	Input Input
	// Output names the value that holds the result: a classifier's logits.
	Output string
	// Nodes are sorted: each comes after the nodes that it reads.
	Nodes []*Node
	// Tensors holds every stored value by name: weights, statistics and constants.
	Tensors map[string]*Tensor
	// Classes names the columns of Output, where they are known.
	Classes []string
	// Metadata is free text that travels with the model, such as its recipe.
	Metadata map[string]string
	// Source is the ONNX file that a foreign model came from, nil otherwise.
	// Export writes changes into it, so that all it does not model survives.
	Source []byte
	// SideFiles are the paths from which the file took weights, which Source now holds.
	SideFiles []string
	// Quantised names a node that shows Source to be quantised. Such a model runs, but cannot learn.
	Quantised string
}

// Clone returns a copy that can be trained or edited without changing m.
func (m *Model) Clone() *Model {
	c := *m
	c.Classes = slices.Clone(m.Classes)
	c.Metadata = maps.Clone(m.Metadata)
	c.Nodes = make([]*Node, len(m.Nodes))
	for i, n := range m.Nodes {
		c.Nodes[i] = n.Clone()
	}
	c.Tensors = make(map[string]*Tensor, len(m.Tensors))
	for name, t := range m.Tensors {
		c.Tensors[name] = t.Clone()
	}
	return &c
}

// Producer returns the node that computes a value, or nil.
func (m *Model) Producer(value string) *Node {
	for _, n := range m.Nodes {
		if slices.Contains(n.Outputs, value) {
			return n
		}
	}
	return nil
}

// Consumers returns the nodes that read a value.
func (m *Model) Consumers(value string) []*Node {
	var readers []*Node
	for _, n := range m.Nodes {
		if slices.Contains(n.Inputs, value) {
			readers = append(readers, n)
		}
	}
	return readers
}

// Next returns the only reader of a node's result, or nil if there is not
// exactly one or the result is the model's output.
func (m *Model) Next(n *Node) *Node {
	if readers := m.Consumers(n.Output()); len(readers) == 1 && n.Output() != m.Output {
		return readers[0]
	}
	return nil
}

// Ancestors returns, in order, the nodes that must run to compute the values.
func (m *Model) Ancestors(values ...string) []*Node {
	needed := map[string]bool{}
	for _, v := range values {
		needed[v] = true
	}
	var nodes []*Node
	for _, n := range slices.Backward(m.Nodes) {
		if !slices.ContainsFunc(n.Outputs, func(v string) bool { return v != "" && needed[v] }) {
			continue
		}
		nodes = append(nodes, n)
		for _, v := range n.Inputs {
			needed[v] = true
		}
	}
	slices.Reverse(nodes)
	return nodes
}

// Descendants returns, in order, the nodes whose results depend on a value.
func (m *Model) Descendants(value string) (nodes []*Node) {
	depends := map[string]bool{value: true}
	for _, n := range m.Nodes {
		if slices.ContainsFunc(n.Inputs, func(v string) bool { return depends[v] }) {
			nodes = append(nodes, n)
			for _, v := range n.Outputs {
				depends[v] = v != ""
			}
		}
	}
	return nodes
}

// FreshName returns base, numbered if a node, value or tensor has that name.
func (m *Model) FreshName(base string) string {
	name := base
	for i := 2; m.uses(name); i++ {
		name = base + "_" + strconv.Itoa(i)
	}
	return name
}

func (m *Model) uses(name string) bool {
	return name == m.Input.Name || m.Tensors[name] != nil || slices.ContainsFunc(m.Nodes, func(n *Node) bool {
		return n.Name == name || slices.Contains(n.Outputs, name)
	})
}

// CheckLearns returns an error if the model is quantised.
func (m *Model) CheckLearns() error {
	if m.Quantised == "" {
		return nil
	}
	return fmt.Errorf("the model is quantised (%s), and integer weights cannot be trained: "+
		"start from the floating-point model, and quantise the result", m.Quantised)
}

// ParameterCount returns how many values backprop can change.
func (m *Model) ParameterCount() int {
	count := 0
	for _, t := range m.Tensors {
		if t.Role == Parameter {
			count += len(t.Floats)
		}
	}
	return count
}

// SetMetadata stores a value as JSON.
func (m *Model) SetMetadata(key string, value any) error {
	text, err := json.Marshal(value)
	if m.Metadata == nil {
		m.Metadata = map[string]string{}
	}
	m.Metadata[key] = string(text)
	return err
}

// ClassName returns the name of an output, or else its position.
func (m *Model) ClassName(output int) string {
	if output < len(m.Classes) {
		return m.Classes[output]
	}
	return strconv.Itoa(output)
}
