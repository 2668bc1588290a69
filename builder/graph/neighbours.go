package graph

import "slices"

// Normalisation returns the normalisation that the layer's output reaches through
// nodes that a gain would pass unchanged, or nil.
func (m *Model) Normalisation(l Layer) *Node {
	n := m.Next(l.Node)
	for n.Is("MaxPool", "AveragePool", "Relu", "Transpose", "Identity") || m.addedBias(l, n) != nil {
		n = m.Next(n)
	}
	if n.Is("BatchNormalization") && m.Tensors[n.Input(3)] != nil && m.Tensors[n.Input(4)] != nil {
		return n
	}
	return nil
}

// addedBias returns the tensor that n adds, if n is an Add of a bias for this layer.
func (m *Model) addedBias(l Layer, n *Node) *Tensor {
	for i := 0; n.Is("Add") && i < len(n.Inputs); i++ {
		if t := m.Tensors[n.Inputs[i]]; t != nil && t.Role == Parameter && len(t.Floats) == l.Filters() {
			return t
		}
	}
	return nil
}

// Bias returns the layer's real bias, which may be a later Add. A layer that
// has none gets one if it is needed and the operator takes one.
func (m *Model) Bias(l Layer, needed bool) []float32 {
	if t := m.Tensors[l.Input(2)]; t != nil && len(t.Floats) == l.Filters() {
		return t.Floats
	}
	next := m.Next(l.Node)
	for next.Is("Transpose", "Identity") {
		next = m.Next(next)
	}
	if t := m.addedBias(l, next); t != nil {
		return t.Floats
	}
	if !needed || l.Is("MatMul") || l.Input(2) != "" {
		return nil
	}
	name := m.FreshName(l.Name + ".bias")
	m.Tensors[name] = NewTensor(Parameter, l.Filters())
	l.Inputs = append(l.Inputs[:2:2], name)
	return m.Tensors[name].Floats
}

// Gain returns the constants that multiply the layer's output, adding the node if need be.
func (m *Model) Gain(l Layer) []float32 {
	if next := m.Next(l.Node); next.Is("Mul") {
		if t := m.Tensors[next.Input(1)]; t != nil && t.Role == Constant && len(t.Floats) == l.Filters() {
			return t.Floats
		}
	}
	name := m.FreshName(l.Name + ".gain")
	m.Tensors[name] = NewTensor(Constant,
		append([]int{l.Filters()}, slices.Repeat([]int{1}, len(l.Weight.Shape)-2)...)...)
	raw := m.FreshName(l.Name + ".raw")
	mul := &Node{Name: m.FreshName(l.Name + ".scaled"), Op: "Mul", Inputs: []string{raw, name}, Outputs: l.Outputs}
	l.Outputs = []string{raw}
	m.Nodes = slices.Insert(m.Nodes, slices.Index(m.Nodes, l.Node)+1, mul)
	return m.Tensors[name].Floats
}

// Tied returns the tensors of some layers, and of the nodes that follow each up
// to the next layer, fork or second normalisation, which serves the next layer.
func (m *Model) Tied(layers []Layer) map[string]bool {
	isLayer := map[*Node]bool{}
	for _, l := range m.Layers() {
		isLayer[l.Node] = true
	}
	tied := map[string]bool{}
	for _, l := range layers {
		normalisations := 0
		for n := l.Node; n != nil && (n == l.Node || !isLayer[n]); n = m.Next(n) {
			if n.Is("BatchNormalization") {
				if normalisations++; normalisations > 1 {
					break
				}
			}
			for _, name := range n.Inputs {
				tied[name] = m.Tensors[name] != nil
			}
		}
	}
	return tied
}
