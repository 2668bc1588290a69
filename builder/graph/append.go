package graph

import "maps"

// Append adds a node that reads the model's output and further values, and makes its result the output.
func (m *Model) Append(name, op string, attrs Attrs, others ...string) *Node {
	name = m.FreshName(name)
	n := &Node{Name: name, Op: op, Attrs: attrs, Inputs: append([]string{m.Output}, others...),
		Outputs: []string{m.FreshName(name + ".out")}}
	if attrs == nil {
		n.Attrs = Attrs{}
	}
	m.Nodes, m.Output = append(m.Nodes, n), n.Output()
	return n
}

// AppendDense appends a dense layer, whose weights have a row for each value of the bias.
func (m *Model) AppendDense(name string, weights, bias []float32) {
	m.Append(name, "Gemm", Attrs{"transB": 1},
		m.AddTensor(name+".weight", &Tensor{Shape: []int{len(bias), len(weights) / len(bias)}, Floats: weights,
			Role: Parameter}),
		m.AddTensor(name+".bias", &Tensor{Shape: []int{len(bias)}, Floats: bias, Role: Parameter}))
}

// Windows returns the attributes of a pooling that covers an image or a signal
// with at most so many windows down and across. They overlap by what is left over.
func Windows(sides []int, down, across int) Attrs {
	var sizes, strides []int
	for i, cells := range []int{down, across}[2-len(sides):] {
		cells = min(cells, sides[i])
		stride := sides[i] / cells
		sizes, strides = append(sizes, sides[i]-(cells-1)*stride), append(strides, stride)
	}
	return Attrs{"kernel_shape": sizes, "strides": strides, "pads": make([]int, 2*len(sides))}
}

// Prune drops the nodes and tensors that the values do not need.
func (m *Model) Prune(values ...string) {
	m.Nodes = m.Ancestors(values...)
	read := map[string]bool{}
	for _, n := range m.Nodes {
		for _, name := range n.Inputs {
			read[name] = true
		}
	}
	maps.DeleteFunc(m.Tensors, func(name string, _ *Tensor) bool { return !read[name] })
}
