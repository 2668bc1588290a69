package graph

import (
	"math"
	"slices"
)

// FoldGain moves the gain that follows a layer into a later normalisation or
// layer, if that leaves the result and all competitive filters as they are.
// Otherwise the gain stays a Mul, and FoldGain returns false.
func (m *Model) FoldGain(l Layer) bool {
	mul := m.Next(l.Node)
	gain := gainOf(m, l, mul)
	if gain == nil {
		return false
	}
	next, flat := m.Next(mul), !l.Is("Conv")
	for next.Is(scaleEquivariant...) || next.Is("Flatten") && Attr(next, "axis", 1) == 1 {
		next, flat = m.Next(next), flat || next.Is("Flatten")
	}
	folded := false
	switch {
	case next.Is("BatchNormalization"):
		folded = scaleNormalisation(m, next, gain)
	case next.Is("Conv"), next.Is("Gemm", "MatMul") && flat:
		folded = scaleInputs(m, next, gain)
	}
	if folded {
		m.Bypass(mul, l.Output())
	}
	return folded
}

// scaleEquivariant lists operators f with f(g·x) = g·f(x) for positive gains g.
var scaleEquivariant = []string{
	"Relu", "LeakyRelu", "MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool", "Dropout", "Identity",
}

// gainOf returns the positive factor by which mul scales each filter of l, or nil.
func gainOf(m *Model, l Layer, mul *Node) []float32 {
	if !mul.Is("Mul") || len(mul.Inputs) != 2 {
		return nil
	}
	t := m.Tensors[otherOperand(mul, l.Output())]
	if t == nil || t.Role != Constant ||
		slices.ContainsFunc(t.Floats, func(g float32) bool { return g <= 0 || g-g != 0 }) {
		return nil
	}
	return l.perFilter(t)
}

// perFilter returns the value that each filter's output meets when t is broadcast to it, or nil if there are several.
func (l Layer) perFilter(t *Tensor) []float32 {
	// Shapes broadcast from the right, and the result has the weight's rank.
	channelAxis := len(t.Shape) - len(l.Weight.Shape) + 1
	switch {
	case len(t.Floats) == 1 && channelAxis <= 1:
		return slices.Repeat(t.Floats, l.Filters())
	case len(t.Floats) == l.Filters() && (channelAxis == 0 || channelAxis == 1) && t.Shape[channelAxis] == l.Filters():
		return t.Floats
	}
	return nil
}

func otherOperand(n *Node, value string) string {
	if n.Input(0) == value {
		return n.Input(1)
	}
	return n.Input(0)
}

// scaleNormalisation makes n give for x what it gave for gain·x. The statistics
// become those of x, so that training can go on from them.
func scaleNormalisation(m *Model, n *Node, gain []float32) bool {
	scale, mean, variance := m.Owned(n, 1), m.Owned(n, 3), m.Owned(n, 4)
	if !allOfSize(len(gain), scale, mean, variance) {
		return false
	}
	for c, g := range gain {
		before := deviation(n, variance.Floats[c])
		mean.Floats[c] /= g
		variance.Floats[c] /= g * g
		scale.Floats[c] *= g * deviation(n, variance.Floats[c]) / before // epsilon is not scaled
	}
	return true
}

// deviation returns what a batch normalisation divides by.
func deviation(n *Node, variance float32) float32 {
	return float32(math.Sqrt(float64(variance + Attr[float32](n, "epsilon", 1e-5))))
}

func allOfSize(size int, tensors ...*Tensor) bool {
	return !slices.ContainsFunc(tensors, func(t *Tensor) bool { return t == nil || len(t.Floats) != size })
}

// scaleInputs multiplies each weight of a layer by the gain of the channel that
// it reads.
func scaleInputs(m *Model, n *Node, gain []float32) bool {
	w := m.Owned(n, 1)
	if w == nil || w.FilterNorm > 0 || len(w.Shape) < 2 || Attr(n, "transA", 0) != 0 {
		return false
	}
	l, groups := Layer{Node: n, Weight: w}, Attr(n, "group", 1)
	size := len(w.Floats) / l.Filters()
	if groups < 1 || l.Filters()%groups != 0 || len(gain)%groups != 0 || size%(len(gain)/groups) != 0 {
		return false
	}
	channelsInGroup, filtersInGroup := len(gain)/groups, l.Filters()/groups
	positions := size / channelsInGroup
	for i := range w.Floats {
		filter, input := l.Locate(i)
		w.Floats[i] *= gain[filter/filtersInGroup*channelsInGroup+input/positions]
	}
	return true
}

// Locate returns the filter that a layer's i-th weight belongs to, and its
// place in that filter.
func (l Layer) Locate(i int) (filter, place int) {
	if l.FiltersLast() {
		return i % l.Filters(), i / l.Filters()
	}
	size := len(l.Weight.Floats) / l.Filters()
	return i / size, i % size
}
