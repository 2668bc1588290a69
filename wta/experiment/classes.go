package experiment

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// outputNames returns the names of a classifier's outputs in the terms of some
// data, or an error if the data has other classes. Where the model names none,
// classes that are numbers mean positions, and others are taken in order.
func outputNames(m *graph.Model, classes []string, o Observer) ([]string, error) {
	count, err := classCount(m)
	if err != nil {
		return nil, err
	}
	names := m.Classes
	for i := len(names); i < count; i++ {
		names = append(names, strconv.Itoa(i))
	}
	i := slices.Index(dataset.MatchClasses(classes, names), dataset.NoLabel)
	switch {
	case i < 0:
		return names, nil
	case m.Classes != nil:
		return nil, fmt.Errorf("the data has the class %q, which is not among the model's %d", classes[i], count)
	case len(classes) != count:
		return nil, fmt.Errorf("the data has %d classes, %q among them, but the model has %d outputs and no names for them", len(classes), classes[i], count)
	}
	o.note("the model does not name its classes, so they are taken in the data's order: %q is output 0, and so on", classes[0])
	return classes, nil
}

// relabel returns the set with labels that index the names, among which are all its classes.
func relabel(set *dataset.Set, names []string) *dataset.Set {
	if set.Len() == 0 || slices.Equal(set.Classes, names) {
		return set
	}
	index, labels := dataset.MatchClasses(set.Classes, names), make([]int, set.Len())
	for i := range labels {
		labels[i] = index[set.Label(i)]
	}
	renamed := dataset.New(set, set.Shape, labels, names)
	renamed.Signal = set.Signal
	return renamed
}

func (s *sets) matchClasses(m *graph.Model) error {
	names, err := outputNames(m, s.train.Classes, Observer{})
	if err == nil {
		s.train, s.val, s.test = relabel(s.train, names), relabel(s.val, names), relabel(s.test, names)
	}
	return err
}

// adapt gives an imported model the data's classes, with a new head if they are not its own.
func (j *job) adapt(ctx context.Context, m *graph.Model) error {
	o := j.Settings.Observer
	names, err := outputNames(m, j.Classes, o)
	if err == nil && len(names) == len(j.Classes) {
		m.Classes = names
		return settlePixels(ctx, m, relabel(j.sets.train, names), j.Threads, o)
	}
	if err := settlePixels(ctx, m, nil, j.Threads, o); err != nil {
		return err
	}
	o.note("the model's classes are not the data's, so it gets a new head for %d classes", len(j.Classes))
	if err := replaceHead(m, j.Classes, j.Settings.Seed); err != nil {
		return fmt.Errorf("%s: %w", j.Settings.From, err)
	}
	return nil
}

// replaceHead gives the last layer a random filter for each class, and resizes
// what follows it: a bias, a normalisation, the target of a Reshape.
func replaceHead(m *graph.Model, classes []string, seed uint64) error {
	used := &graph.Model{Nodes: m.Ancestors(m.Output), Tensors: m.Tensors, Output: m.Output}
	layers := used.Layers()
	if len(layers) == 0 {
		return fmt.Errorf("it has no convolutional or dense layer to make a head of")
	}
	head := layers[len(layers)-1]
	old, weight := head.Filters(), head.Weight
	fanIn, axis := len(weight.Floats)/old, 0
	if head.FiltersLast() {
		axis = len(weight.Shape) - 1
	}
	weight.Shape, weight.Floats, weight.FilterNorm = slices.Clone(weight.Shape), make([]float32, fanIn*len(classes)), 0
	weight.Shape[axis] = len(classes)
	// Small weights keep the first gradients from wrecking the layers below.
	random := rand.New(rand.NewPCG(seed, 0x4ead))
	for i := range weight.Floats {
		weight.Floats[i] = float32(0.1 * random.NormFloat64() / math.Sqrt(float64(fanIn)))
	}
	for n := head.Node; n != nil; n = used.Next(n) {
		for i, name := range n.Inputs {
			if t := m.Tensors[name]; t != nil && t != weight {
				resizeOperand(t, old, len(classes), n.Is("Mul", "Div") || n.Is("BatchNormalization") && (i == 1 || i == 4), n.Is("Reshape"))
			}
		}
	}
	m.Classes = classes
	if count, err := classCount(m); err != nil || count != len(classes) {
		return fmt.Errorf("what follows its head, %v, does not work for %d classes", head.Node, len(classes))
	}
	return nil
}

// resizeOperand makes a tensor with a value for each old class neutral for the
// new ones: ones for a factor, else zeros. In a shape, it changes the count.
func resizeOperand(t *graph.Tensor, old, classes int, factor, shape bool) {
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
