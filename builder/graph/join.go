package graph

import "slices"

// Join adds the logits of another classifier of the same input to m's. Both must end in a
// dense layer, and m then still does: it reads the features of both, and the other's get a prefix.
func (m *Model) Join(other *Model, prefix string) {
	other = other.Clone()
	renamed := func(name string) string {
		if name == other.Input.Name {
			return m.Input.Name
		}
		return prefix + name
	}
	head, otherHead := m.Head(), other.Head()
	var weights []float32
	bias, otherBias := m.Bias(*head, true), other.Bias(*otherHead, true)
	size, otherSize := len(head.Weight.Floats)/len(bias), len(otherHead.Weight.Floats)/len(bias)
	for class := range bias {
		weights = append(append(weights, head.Weight.Floats[class*size:][:size]...),
			otherHead.Weight.Floats[class*otherSize:][:otherSize]...)
		bias[class] += otherBias[class]
	}
	head.Weight.Shape, head.Weight.Floats = []int{len(bias), size + otherSize}, weights

	other.Prune(otherHead.Input(0))
	for _, n := range other.Nodes {
		n.Name = prefix + n.Name
		for _, names := range [][]string{n.Inputs, n.Outputs} {
			for i, name := range names {
				names[i] = renamed(name)
			}
		}
	}
	for name, t := range other.Tensors {
		m.Tensors[renamed(name)] = t
	}
	both := &Node{Name: m.FreshName("features"), Op: "Concat", Attrs: Attrs{"axis": 1},
		Inputs: []string{head.Input(0), renamed(otherHead.Input(0))}, Outputs: []string{m.FreshName("features.out")}}
	head.Inputs[0] = both.Output()
	m.Nodes = slices.Insert(m.Nodes, slices.Index(m.Nodes, head.Node), append(other.Nodes, both)...)
}
