package export

import (
	"regexp"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// reading is how a file's output stands for a classifier's logits.
type reading struct {
	// value holds the logits or, with weights set, something like probabilities.
	value   string
	weights bool
	// certain is set where the file itself treats the value as scores of classes.
	certain bool
}

// outputs finds out what a graph's outputs mean.
type outputs struct {
	*graph.Model
	producers map[string]*graph.Node
	// depth counts the layers on the longest way to each value.
	depth map[string]int
	// probable marks what is made of probabilities in ways that keep it positive.
	probable map[string]bool
}

// findLogits sets the model's output to the logits behind the likeliest of the file's.
func findLogits(m *graph.Model, names []string) {
	o := outputs{m, map[string]*graph.Node{}, map[string]int{}, map[string]bool{}}
	for _, n := range m.Nodes {
		depth := 0
		for _, name := range n.Inputs {
			depth = max(depth, o.depth[name])
		}
		if n.Is("Conv", "Gemm", "MatMul") {
			depth++
		}
		for _, name := range n.Outputs {
			o.producers[name], o.depth[name], o.probable[name] = n, depth, o.isProbable(n)
		}
	}
	delete(o.producers, "")
	rank := func(name string) []int {
		r, lower := o.read(name), strings.ToLower(name)
		return []int{-count(featureName.MatchString(lower)), count(r.certain), count(scoreName.MatchString(lower)),
			o.depth[r.value]}
	}
	r := o.read(slices.MaxFunc(names, func(a, b string) int { return slices.Compare(rank(a), rank(b)) }))
	m.Output = r.value
	last := o.producers[r.value]
	for last.Is("Reshape", "Flatten", "Squeeze", "Identity") {
		last = o.producers[last.Input(0)]
	}
	switch head := m.Head(); {
	case head != nil && head.Filters() == 1 && (!head.Is("Conv") || o.pooled(head)) && !r.weights && last != nil:
		m.Output = last.Output()
		m.ReadAsOdds()
	case r.weights:
		m.ReadAsWeights()
	}
}

var (
	featureName = regexp.MustCompile(`embed|feat|aux|hidden|latent|novelty`)
	scoreName   = regexp.MustCompile(`logit|prob|score|class|pred|label`)
)

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}

// pooled reports whether a convolution's output is one position.
func (o outputs) pooled(head *graph.Layer) bool {
	isGlobal := func(n *graph.Node) bool { return n.Is("GlobalAveragePool", "GlobalMaxPool") }
	return isGlobal(o.producers[head.Input(0)]) || isGlobal(o.Next(head.Node))
}

// read walks back from an output through the nodes that leave the classes' order alone.
func (o outputs) read(output string) reading {
	r := reading{value: output}
	for n := o.producers[output]; n != nil; {
		from := n.Input(0)
		switch {
		case n.Is("Softmax", "LogSoftmax"), n.Is("Sigmoid") && o.followsDense(from):
			return reading{value: from, certain: true}
		case n.Is("Hardmax", "ArgMax", "TopK") || n.Op == "ZipMap":
			r = reading{value: from, certain: true}
		case n.Op == "ArrayFeatureExtractor" || n.Is("Gather") && o.Tensors[n.Input(1)] == nil:
			from = n.Input(1)
		case n.Is("Mul", "Div") && o.isFactor(n.Input(1)):
		case n.Is("Mul") && o.isFactor(from):
			from = n.Input(1)
		case !n.Is("Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Log", "Exp", quantizeOp,
			dequantizeOp):
			from = ""
		}
		n = o.producers[from]
	}
	r.weights = o.probable[r.value]
	r.certain = r.certain || r.weights
	return r
}

func (o outputs) followsDense(value string) bool {
	n := o.producers[value]
	for n.Is("Reshape", "Flatten", "Squeeze", "Identity", quantizeOp, dequantizeOp) {
		n = o.producers[n.Input(0)]
	}
	return n.Is("Gemm", "MatMul", "Add", "GlobalAveragePool") || n.Is("Conv") && o.pooled(&graph.Layer{Node: n})
}

// isFactor reports whether a value is one positive constant.
func (o outputs) isFactor(value string) bool {
	t := o.Tensors[value]
	return t != nil && len(t.Floats) == 1 && t.Floats[0] > 0
}

func (o outputs) isProbable(n *graph.Node) bool {
	if n.Is("Softmax") || n.Is("Exp") && o.producers[n.Input(0)].Is("LogSoftmax") {
		return true
	}
	positive := func(name string) bool {
		t := o.Tensors[name]
		return name == "" || o.probable[name] || t != nil && !slices.ContainsFunc(t.Floats, func(v float32) bool {
			return v < 0
		})
	}
	return n.Is("Mul", "Div", "Add", "Sum", "Mean", "Max", "Min", "Clip", "Pow", "Sqrt", "Relu", "MatMul", "Gemm",
		"ReduceSum", "ReduceMean", "ReduceMax", "GlobalAveragePool", "Concat", "Gather", "Slice", "Transpose",
		"Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze") &&
		slices.ContainsFunc(n.Inputs, func(name string) bool { return o.probable[name] }) &&
		!slices.ContainsFunc(n.Inputs, func(name string) bool { return !positive(name) })
}
