package export

import (
	"cmp"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

const quantizeOp, dequantizeOp = "QuantizeLinear", "DequantizeLinear"

// perFilterOpset is the first in which each filter can have a scale of its own.
const perFilterOpset = 13

// coding is a way to store a tensor: as integers of a type, from zero-reach to zero+reach.
type coding struct {
	intType     string
	zero, reach int64
}

var (
	// fastWeights keeps the sum of two products within 16 bits. Processors without VNNI
	// saturate there, and with weights of ±127 would give other answers than were measured.
	fastWeights = coding{"INT8", 0, 64}
	// fineWeights are unsigned, which no runtime multiplies in that way.
	fineWeights = coding{"UINT8", 128, 127}
	biases      = coding{"INT32", 0, 1 << 30}
)

// precision is how much of a layer is quantised.
type precision int

const (
	floating precision = iota
	integerWeights
	integerArithmetic
)

// span is the lowest and highest that a value gets.
type span struct{ low, high float32 }

// grid returns the step of 256 levels that cover the span, and the level of zero.
func (s span) grid() (step float32, zero int64) {
	low, high := min(s.low, 0), max(s.high, 0)
	step = cmp.Or((high-low)/255, 1)
	return step, int64(math.Round(float64(-low / step)))
}

// qdq rewrites a model with QuantizeLinear and DequantizeLinear nodes, in the patterns that runtimes fuse.
type qdq struct {
	*graph.Model
	// rounded holds the span of each value that passes through integers.
	rounded map[string]span
}

// quantised returns a copy of the model whose layers have the given precisions.
func (q *quantiser) quantised(precisions []precision) *graph.Model {
	m := qdq{q.model.Clone(), map[string]span{}}
	for i, l := range q.layers {
		if precisions[i] == integerArithmetic {
			m.rounded[l.Input(0)] = q.spans[l.Input(0)]
			if l.Is("Conv") { // dense layers can give floats
				m.rounded[l.result] = q.spans[l.result]
			}
		}
	}
	for _, n := range m.Nodes {
		from, follows := m.rounded[n.Input(0)]
		switch _, wanted := m.rounded[n.Output()]; {
		case follows && (n.Is("MaxPool") || wanted && n.Is("Flatten", "Reshape")): // the same levels lose nothing more
			m.rounded[n.Output()] = from
		case follows && n.Is("AveragePool", "GlobalAveragePool"):
			m.rounded[n.Output()] = q.spans[n.Output()]
		}
	}
	for i, l := range q.layers {
		if own := m.Producer(l.Output()); precisions[i] != floating {
			m.roundLayer(graph.Layer{Node: own, Weight: l.Weight}, precisions[i])
		}
	}
	for _, value := range q.values {
		if s, ok := m.rounded[value]; ok {
			m.roundValue(value, s)
		}
	}
	return m.Model
}

// roundLayer stores a layer's weights as bytes and, for integer arithmetic, its bias in the units of the sums.
func (m qdq) roundLayer(l graph.Layer, p precision) {
	inputStep, _ := m.rounded[l.Input(0)].grid()
	bias := m.Tensors[l.Input(2)]
	if p != integerArithmetic || bias == nil || !slices.Equal(bias.Shape, []int{l.Filters()}) {
		bias = &graph.Tensor{}
	}
	weights := fineWeights
	if p == integerArithmetic {
		weights = fastWeights
	}
	steps := slices.Repeat([]float32{1e-20}, l.Filters())
	for i, w := range l.Weight.Floats {
		filter, _ := l.Locate(i)
		steps[filter] = max(steps[filter], max(w, -w)/float32(weights.reach))
	}
	for filter, b := range bias.Floats {
		steps[filter] = max(steps[filter], max(b, -b)/inputStep/float32(biases.reach))
	}
	if m.Opset < perFilterOpset {
		steps = []float32{slices.Max(steps)}
	}
	m.roundInput(l.Node, 1, weights, steps, count(l.FiltersLast()))
	if bias.Floats != nil {
		steps = slices.Clone(steps)
		for i := range steps {
			steps[i] *= inputStep
		}
		m.roundInput(l.Node, 2, biases, steps, 0)
	}
}

// roundInput replaces the tensor that is a node's i-th input by integers, with one step or one for each
// filter along an axis. Each rounding makes up for the one before in its filter: neighbouring inputs are
// much alike, so the errors then cancel.
func (m qdq) roundInput(n *graph.Node, i int, c coding, steps []float32, axis int) {
	name, t := n.Input(i), m.Tensors[n.Input(i)]
	levels, inner := make([]int64, len(t.Floats)), graph.Size(t.Shape[axis+1:])
	owed := make([]float64, t.Shape[axis])
	for j, v := range t.Floats {
		filter := j / inner % len(owed)
		exact := float64(v)/float64(steps[filter%len(steps)]) + owed[filter]
		level := min(max(int64(math.Round(exact)), -c.reach), c.reach)
		levels[j], owed[filter] = c.zero+level, exact-float64(level)
	}
	stored := m.AddTensor(name+".levels", &graph.Tensor{Shape: t.Shape, Ints: levels, IntType: c.intType})
	grid := m.addGrid(name, steps, slices.Repeat([]int64{c.zero}, len(steps)), c.intType)
	dequantize := m.insert(slices.Index(m.Nodes, n), dequantizeOp, name+".dequantised", stored, grid)
	if n.Inputs[i] = dequantize.Output(); len(steps) > 1 {
		dequantize.Attrs["axis"] = axis
	}
}

// roundValue makes all that reads a value read it through a byte.
func (m qdq) roundValue(value string, s span) {
	step, zero := s.grid()
	readers, grid := m.Consumers(value), m.addGrid(value, []float32{step}, []int64{zero}, "UINT8")
	at := slices.Index(m.Nodes, m.Producer(value)) + 1
	levels := m.insert(at, quantizeOp, value+".levels", value, grid).Output()
	rounded := m.insert(at+1, dequantizeOp, value+".dequantised", levels, grid).Output()
	for _, n := range readers {
		for i := range n.Inputs {
			if n.Inputs[i] == value {
				n.Inputs[i] = rounded
			}
		}
	}
}

// addGrid stores the scale and zero point of a value, and returns their names.
func (m qdq) addGrid(value string, steps []float32, zeros []int64, intType string) []string {
	var shape []int
	if len(steps) > 1 {
		shape = []int{len(steps)}
	}
	return []string{m.AddTensor(value+".step", &graph.Tensor{Shape: shape, Floats: steps}),
		m.AddTensor(value+".zero", &graph.Tensor{Shape: shape, Ints: zeros, IntType: intType})}
}

func (m qdq) insert(at int, op, name, input string, grid []string) *graph.Node {
	name = m.FreshName(name)
	n := &graph.Node{Name: name, Op: op, Inputs: append([]string{input}, grid...), Outputs: []string{name},
		Attrs: graph.Attrs{}}
	m.Nodes = slices.Insert(m.Nodes, at, n)
	return n
}
