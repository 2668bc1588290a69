package graph

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
)

// ReplaceHead gives the last layer a small random filter for each class, and
// resizes what follows it: a bias, a normalisation, the target of a Reshape.
func (m *Model) ReplaceHead(classes []string, seed uint64) error {
	head, outputs := m.Head(), len(classes)
	if head == nil {
		return errors.New("it has no convolutional or dense layer to make a head of")
	}
	if m.Binary() && outputs == 2 {
		outputs = 1
	} else {
		m.makeExclusive(head)
	}
	old, weight := head.Filters(), head.Weight
	fanIn, axis := len(weight.Floats)/old, 0
	if head.FiltersLast() {
		axis = len(weight.Shape) - 1
	}
	weight.Shape, weight.Floats, weight.FilterNorm = slices.Clone(weight.Shape), make([]float32, fanIn*outputs), 0
	weight.Shape[axis] = outputs
	// Small weights keep the first gradients from wrecking the layers below.
	random := rand.New(rand.NewPCG(seed, 0x4ead))
	for i := range weight.Floats {
		weight.Floats[i] = float32(0.1 * random.NormFloat64() / math.Sqrt(float64(fanIn)))
	}
	used := &Model{Nodes: m.Ancestors(m.Output), Output: m.Output}
	for n := head.Node; n != nil; n = used.Next(n) {
		for i, name := range n.Inputs {
			if t := m.Tensors[name]; t != nil && t != weight {
				factor := n.Is("Mul", "Div") || n.Is("BatchNormalization") && (i == 1 || i == 4)
				resizeOperand(t, old, outputs, factor, n.Is("Reshape"))
			}
		}
	}
	m.Classes = classes
	return nil
}

// makeExclusive makes the nodes after a head fit for a row of classes that exclude each other.
func (m *Model) makeExclusive(head *Layer) {
	single := m.Binary()
	if single {
		m.Unread()
	}
	for _, n := range m.Descendants(head.Output()) {
		switch {
		case n.Is("Sigmoid") && !slices.Contains(m.Ancestors(m.Output), n):
			n.Op, n.Attrs = "Softmax", Attrs{"axis": 1}
		case n.Is("Squeeze", "Reshape") && single: // they would drop the axis of the classes
			n.Op, n.Inputs, n.Attrs = "Flatten", n.Inputs[:1], Attrs{}
		}
	}
}

// resizeOperand makes a tensor with a value for each old class neutral for the
// new ones: ones for a factor, else zeros. In a shape, it changes the count.
func resizeOperand(t *Tensor, old, classes int, factor, shape bool) {
	batch := min(max(len(t.Ints)-1, 0), 1)
	if i := slices.Index(t.Ints[batch:], int64(old)); shape && i >= 0 {
		t.Ints[batch+i] = int64(classes)
	}
	if i := slices.Index(t.Shape, old); len(t.Floats) == old && i >= 0 {
		t.Shape, t.Floats = slices.Clone(t.Shape), make([]float32, classes)
		if t.Shape[i] = classes; factor {
			t.Floats = slices.Repeat([]float32{1}, classes)
		}
	}
}

// ScaleLogits multiplies a classifier's logits by a positive factor, which changes how sure it is and nothing else.
func (m *Model) ScaleLogits(factor float32) {
	head := *m.Head()
	scaled := [][]float32{head.Weight.Floats, m.Bias(head, false)}
	if n := m.Normalisation(head); n != nil && m.Owned(n, 1) != nil && m.Owned(n, 2) != nil {
		scaled = [][]float32{m.Owned(n, 1).Floats, m.Owned(n, 2).Floats}
	}
	for _, values := range scaled {
		for i := range values {
			values[i] *= factor
		}
	}
}

// SetHead makes the last layer compute weights·x + bias, where x is the mean of its input over
// all positions, and weights has a row for each class. A head without a bias does without.
func (m *Model) SetHead(weights, bias []float32) {
	head, inputs := *m.Head(), len(weights)/len(bias)
	positions := len(head.Weight.Floats) / head.Filters() / inputs
	// The one output of a binary model is the second class's lead.
	of := func(values []float32, size, class, i int) float32 {
		if head.Filters() < len(bias) {
			return values[size+i] - values[i]
		}
		return values[class*size+i]
	}
	for i := range head.Weight.Floats {
		class, place := head.Locate(i)
		head.Weight.Floats[i] = of(weights, inputs, class, place/max(positions, 1)) / float32(max(positions, 1))
	}
	own := m.Bias(head, false)
	for class := range own {
		own[class] = of(bias, 1, class, 0)
	}
}
