package graph

import (
	"fmt"
	"maps"
	"slices"
)

// Node applies one ONNX operator.
type Node struct {
	// Name is unique in its model.
	Name string
	Op   string
	// Domain is empty for the standard operators.
	Domain string
	// Inputs and Outputs name values. An empty name is an optional one left out.
	Inputs, Outputs []string
	Attrs           Attrs
}

// Attrs holds a node's attributes. A value is an int, a float32, a string, a
// slice of one of those, or a *Tensor. Any other value stands for a kind of
// attribute that no operator here takes, such as a subgraph.
type Attrs map[string]any

// Output returns the name of the node's first result.
func (n *Node) Output() string {
	if len(n.Outputs) == 0 {
		return ""
	}
	return n.Outputs[0]
}

// Input returns the name of the node's i-th input, empty if it is left out.
func (n *Node) Input(i int) string {
	if i >= len(n.Inputs) {
		return ""
	}
	return n.Inputs[i]
}

// Is reports whether the node applies one of the given standard operators.
// A nil node applies none.
func (n *Node) Is(ops ...string) bool {
	return n != nil && n.Domain == "" && slices.Contains(ops, n.Op)
}

// Clone returns a copy that shares only the attributes' values with n.
func (n *Node) Clone() *Node {
	c := *n
	c.Inputs, c.Outputs, c.Attrs = slices.Clone(n.Inputs), slices.Clone(n.Outputs), maps.Clone(n.Attrs)
	return &c
}

// String names the node as error messages do.
func (n *Node) String() string { return fmt.Sprintf("%s %q", n.Op, n.Name) }
