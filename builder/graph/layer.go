package graph

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Layer is a node with filters to learn: a convolution or a dense layer.
type Layer struct {
	*Node
	Weight *Tensor
}

// Layers returns the model's layers in order. The last is a classifier's head.
func (m *Model) Layers() []Layer {
	var layers []Layer
	for _, n := range m.Nodes {
		w := m.Tensors[n.Input(1)]
		if w == nil || w.Role != Parameter {
			continue
		}
		if n.Is("Conv") && len(w.Shape) > 2 || n.Is("Gemm", "MatMul") && len(w.Shape) == 2 {
			layers = append(layers, Layer{n, w})
		}
	}
	return layers
}

// FiltersLast reports whether each filter is a column of the weight, as in
// MatMul, rather than a slice along its first axis.
func (l Layer) FiltersLast() bool {
	return l.Is("MatMul") || l.Is("Gemm") && l.Attrs["transB"] != 1
}

// Filters returns the number of filters: the layer's output channels.
func (l Layer) Filters() int {
	if l.FiltersLast() {
		return l.Weight.Shape[1]
	}
	return l.Weight.Shape[0]
}

// Select resolves a choice of layers: "first"; "all", which leaves out the
// head of a model with several layers; or names and positions counted from 1,
// separated by commas. The result is in the model's order.
func (m *Model) Select(choice string) ([]Layer, error) {
	layers := m.Layers()
	if len(layers) == 0 {
		return nil, errors.New("the model has no convolutional or dense layer")
	}
	switch strings.ToLower(strings.TrimSpace(choice)) {
	case "first":
		return layers[:1], nil
	case "all":
		return layers[:max(1, len(layers)-1)], nil
	}
	chosen := map[*Node]bool{}
	for word := range strings.SplitSeq(choice, ",") {
		word = strings.TrimSpace(word)
		i := slices.IndexFunc(layers, func(l Layer) bool { return l.Name == word })
		if position, err := strconv.Atoi(word); i < 0 && err == nil {
			i = position - 1
		}
		if i < 0 || i >= len(layers) {
			return nil, fmt.Errorf("no layer %q: give first, all, a name such as %q, or a position from 1 to %d",
				word, layers[0].Name, len(layers))
		}
		chosen[layers[i].Node] = true
	}
	return slices.DeleteFunc(layers, func(l Layer) bool { return !chosen[l.Node] }), nil
}

// Head returns the last layer before the model's output, or nil.
func (m *Model) Head() *Layer {
	before := Model{Nodes: m.Ancestors(m.Output), Tensors: m.Tensors}
	if layers := before.Layers(); len(layers) > 0 {
		return &layers[len(layers)-1]
	}
	return nil
}

// FirstFilters returns a copy of the first layer's weights, a filter in each
// row. Dense filters that see a whole sample get its shape.
func (m *Model) FirstFilters() *Tensor {
	layer := m.Layers()[0]
	filters, count := layer.Weight.Clone(), layer.Filters()
	size := len(filters.Floats) / count
	if layer.FiltersLast() {
		filters.Shape = []int{count, size}
		for i, w := range layer.Weight.Floats {
			filters.Floats[i%count*size+i/count] = w
		}
	}
	if len(filters.Shape) == 2 && size == Size(m.Input.Shape) && !m.Input.ChannelsLast {
		filters.Shape = append([]int{count}, m.Input.Shape...)
	}
	return filters
}
