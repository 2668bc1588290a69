package graph

import "slices"

// Absorb moves into a layer's weights the normalisations, gains and biases that follow it, and puts
// its ReLU before its max pooling. Integer runtimes do in one step what is left. The results stay, but not
// the filters' norm. Absorb returns the last node of that step: the ReLU, or else the layer's own.
func (m *Model) Absorb(l Layer) *Node {
	for last := l.Node; ; {
		n := m.Next(last)
		switch {
		case n.Is("MaxPool") && len(n.Outputs) == 1:
			last = n
		case n.Is("Relu", "Clip") && last == l.Node:
			return n
		case n.Is("Relu"):
			m.remove(last, n)
			n.Inputs[0], n.Outputs = l.Output(), []string{m.FreshName(l.Name + ".rectified")}
			m.Next(l.Node).Inputs[0] = n.Output()
			m.Nodes = slices.Insert(m.Nodes, slices.Index(m.Nodes, l.Node)+1, n)
			return n
		case m.absorbAffine(l, last, n):
			m.remove(last, n)
		default:
			return l.Node
		}
	}
}

// remove takes n out, and gives its result's name to that of the node before it.
func (m *Model) remove(before, n *Node) {
	before.Outputs = n.Outputs
	m.Nodes = slices.DeleteFunc(m.Nodes, func(other *Node) bool { return other == n })
}

// absorbAffine makes the layer do what n does to the result of last, if it can.
func (m *Model) absorbAffine(l Layer, last, n *Node) bool {
	if n == nil || !l.Is("Conv", "Gemm") {
		return false
	}
	scale, shift := slices.Repeat([]float32{1}, l.Filters()), make([]float32, l.Filters())
	switch operand := m.Tensors[otherOperand(n, last.Output())]; {
	case n.Is("BatchNormalization"):
		scale, shift = m.normalising(n)
	case n.Is("Mul") && operand != nil:
		scale = l.perFilter(operand)
	case n.Is("Add") && operand != nil:
		shift = l.perFilter(operand)
	default:
		return false
	}
	// A negative factor would turn a maximum into a minimum.
	if len(scale) == 0 || len(shift) == 0 || last != l.Node && slices.Min(scale) < 0 {
		return false
	}
	if l.Input(2) == "" {
		l.Inputs = append(l.Inputs[:2:2], m.AddTensor(l.Name+".bias", NewTensor(Parameter, l.Filters())))
	}
	return scaleOutputs(m, l.Node, scale, shift)
}
