package graph

import "slices"

// RemoveFlatNormalisation replaces a batch normalisation of vectors, which
// onnx-go lacks. It goes into the dense layer before it, or where that layer is
// competitive or absent, into a Mul and an Add.
func (m *Model) RemoveFlatNormalisation(n *Node) {
	scale, shift := m.normalising(n)
	if scale == nil {
		return
	}
	if dense := m.Producer(n.Input(0)); dense.Is("Gemm") && m.Next(dense) == n && !competitive(m, dense) &&
		scaleOutputs(m, dense, scale, shift) {
		m.Bypass(n, n.Input(0))
		return
	}
	i := slices.Index(m.Nodes, n)
	m.Nodes = slices.Replace(m.Nodes, i, i+1, m.affine(n.Name, n.Input(0), n.Output(), 1, scale, shift)...)
}

func competitive(m *Model, n *Node) bool {
	w := m.Tensors[n.Input(1)]
	return w != nil && w.FilterNorm > 0
}

// normalising returns a batch normalisation as scale·x + shift, or nil.
func (m *Model) normalising(n *Node) (scale, shift []float32) {
	gamma, beta, mean, variance := m.Tensors[n.Input(1)], m.Tensors[n.Input(2)], m.Tensors[n.Input(3)],
		m.Tensors[n.Input(4)]
	if gamma == nil || !allOfSize(len(gamma.Floats), beta, mean, variance) {
		return nil, nil
	}
	for c, g := range gamma.Floats {
		scale = append(scale, g/deviation(n, variance.Floats[c]))
		shift = append(shift, beta.Floats[c]-scale[c]*mean.Floats[c])
	}
	return scale, shift
}

// scaleOutputs makes a Conv or a Gemm with a bias give scale·y + shift where it gave y.
func scaleOutputs(m *Model, n *Node, scale, shift []float32) bool {
	l, bias := Layer{Node: n, Weight: m.Owned(n, 1)}, m.Owned(n, 2)
	if l.Weight == nil || len(l.Weight.Shape) < 2 || l.Filters() != len(scale) ||
		!allOfSize(len(scale), bias) || Attr[float32](n, "beta", 1) != 1 {
		return false
	}
	for i := range l.Weight.Floats {
		filter, _ := l.Locate(i)
		l.Weight.Floats[i] *= scale[filter]
	}
	for c := range bias.Floats {
		bias.Floats[c] = bias.Floats[c]*scale[c] + shift[c]
	}
	return true
}

// affine returns nodes that scale and shift each channel of samples of a rank.
func (m *Model) affine(name, input, output string, rank int, scale, shift []float32) []*Node {
	shape := slices.Repeat([]int{1}, rank)
	shape[0] = len(scale)
	constant := func(suffix string, values []float32) string {
		return m.AddTensor(name+suffix, &Tensor{Shape: shape, Floats: values})
	}
	scaled := m.FreshName(name + ".scaled")
	return []*Node{
		{Name: m.FreshName(name + ".mul"), Op: "Mul", Inputs: []string{input, constant(".factor", scale)},
			Outputs: []string{scaled}},
		{Name: m.FreshName(name + ".add"), Op: "Add", Inputs: []string{scaled, constant(".offset", shift)},
			Outputs: []string{output}},
	}
}

// MoveNormalisationInside turns the steps that m.Input asks of the caller into
// nodes, so that the file takes samples as they are.
func (m *Model) MoveNormalisationInside() error {
	in := m.Input
	m.Input.Scale, m.Input.Mean, m.Input.Deviation = 1, nil, nil
	scale, shift, err := in.Affine()
	if err != nil || in.Plain() {
		return err
	}
	normalised := m.FreshName("normalised")
	m.Rename(in.Name, normalised)
	m.Input.Name = in.Name
	m.Nodes = slices.Insert(m.Nodes, 0, m.affine("input", in.Name, normalised, len(in.Shape), scale, shift)...)
	return nil
}
