package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// Quantisation is what [Quantise] made of a model.
type Quantisation struct {
	// Model is the result, as [ReadFile] would give it. [Save] writes it.
	Model *graph.Model `json:"-"`
	// Integer names the layers that compute in 8 bits, WeightsOnly those that are only stored so, and Float the others.
	Integer     []string `json:"integer_layers,omitempty"`
	WeightsOnly []string `json:"weights_only_layers,omitempty"`
	Float       []string `json:"float_layers,omitempty"`
	// FloatBytes is the size of the ordinary export, and Bytes that of this one.
	FloatBytes int `json:"float_bytes"`
	Bytes      int `json:"bytes"`
}

// The probabilities may move by mostDivergence nats on average. Below slightDivergence nothing is worth mending.
const mostDivergence, slightDivergence = 0.01, 0.002

// quantiser holds what is known of a model in floating point.
type quantiser struct {
	model  *graph.Model
	layers []step
	// values lists, in order, those that may be quantised.
	values []string
	spans  map[string]span

	samples builder.Samples
	run     builder.RunOptions
	// want holds the model's logits for the samples.
	want []float32
}

// step is a layer, and the value in which it ends, after its ReLU.
type step struct {
	graph.Layer
	result string
}

// Quantise turns the file that opts describe into one with 8-bit weights and activations, in
// the QDQ form. The samples, a few hundred like those that it learned from, set the ranges, and show which
// layers must stay in floating point. The model is not modified.
func Quantise(ctx context.Context, m *graph.Model, samples builder.Samples, opts Options, threads int) (*Quantisation,
	error) {
	if samples.Len() == 0 {
		return nil, errors.New("there are no samples to calibrate on")
	}
	data, err := Marshal(m, opts)
	if err != nil {
		return nil, err
	}
	q := &quantiser{samples: samples, run: builder.RunOptions{Threads: threads}}
	if q.model, err = Unmarshal(data); err != nil {
		return nil, err
	}
	if _, err = verify(ctx, "the file in floating point", q.model, m); err != nil {
		return nil, err
	}
	prototypes, err := q.model.Prototypes()
	if err != nil {
		return nil, err
	}
	var precisions []precision
	if err = q.prepare(); err == nil {
		err = q.calibrate(ctx)
	}
	if err == nil {
		precisions, err = q.choose(ctx)
	}
	if err != nil {
		return nil, err
	}
	result := &Quantisation{FloatBytes: len(data)}
	for i, l := range q.layers {
		names := []*[]string{floating: &result.Float, integerWeights: &result.WeightsOnly,
			integerArithmetic: &result.Integer}[precisions[i]]
		*names = append(*names, l.Name)
	}
	if data, err = encodeChanged(q.quantised(precisions), prototypes); err == nil {
		result.Model, err = Unmarshal(data)
	}
	result.Bytes = len(data)
	return result, err
}

func encodeChanged(m *graph.Model, prototypes *graph.Prototypes) ([]byte, error) {
	p, err := newPatch(m)
	if err != nil {
		return nil, err
	}
	file, err := p.write(prototypes, false)
	if err != nil {
		return nil, err
	}
	return file.Marshal()
}

// prepare makes each layer that leads to the output a single step.
func (q *quantiser) prepare() error {
	const firstOpset = 10
	m := q.model
	source, err := newPatch(m.Clone())
	if err = cmp.Or(err, m.CheckLearns()); err != nil {
		return err
	} else if m.Opset < firstOpset {
		return fmt.Errorf("the model has opset %d, and quantising needs %d: export the original with a later one",
			m.Opset, firstOpset)
	}
	// With a reader here, the file's outputs survive.
	outputs := &graph.Node{}
	for _, out := range source.file.Graph.Output {
		outputs.Inputs = append(outputs.Inputs, out.GetName())
	}
	used := graph.Model{Nodes: m.Ancestors(m.Output), Tensors: m.Tensors}
	m.Nodes = append(m.Nodes, outputs)
	for _, l := range used.Layers() {
		if elements := source.origins[l.Input(1)].elements; elements != onnxpb.TensorProto_FLOAT {
			return fmt.Errorf("%v computes in %s, and only float32 can be quantised: export the original in that",
				l.Node, elements)
		}
		q.layers = append(q.layers, step{l, m.Absorb(l).Output()})
	}
	if m.Nodes = m.Nodes[:len(m.Nodes)-1]; len(q.layers) == 0 {
		return errors.New("the model has no convolution or dense layer")
	}
	for _, l := range q.layers {
		q.values = append(q.values, l.Input(0), l.result)
	}
	for _, n := range m.Ancestors(m.Output) {
		if n.Is("MaxPool", "AveragePool", "GlobalAveragePool") {
			q.values = append(q.values, n.Output())
		}
	}
	slices.Sort(q.values)
	q.values = slices.Compact(q.values)
	return nil
}

// calibrate finds the span of each value. It leaves out the few samples that reach furthest, which would waste levels.
func (q *quantiser) calibrate(ctx context.Context) (err error) {
	// One pass gives all the extremes, through nodes added to a copy.
	probe := q.model.Clone()
	add := func(op string, attrs graph.Attrs, inputs ...string) string {
		name := probe.FreshName(fmt.Sprint("probe", len(probe.Nodes)))
		probe.Nodes = append(probe.Nodes,
			&graph.Node{Name: name, Op: op, Attrs: attrs, Inputs: inputs, Outputs: []string{name}})
		return name
	}
	rows := probe.AddTensor("rows", &graph.Tensor{Shape: []int{2}, Ints: []int64{int64(max(probe.Input.Batch, 1)), -1}})
	var extremes []string
	for _, value := range q.values {
		row, along := add("Reshape", nil, value, rows), graph.Attrs{"axes": []int{1}}
		extremes = append(extremes, add("ReduceMax", along, add("Neg", nil, row)), add("ReduceMax", along, row))
	}
	probe.Output = add("Concat", graph.Attrs{"axis": 1}, extremes...)
	reaches, err := q.outputs(ctx, probe)
	if err != nil {
		return err
	}
	reach := func(column int) float32 {
		var all []float32
		for row := range slices.Chunk(reaches, len(extremes)) {
			all = append(all, row[column])
		}
		slices.Sort(all)
		return all[len(all)-1-len(all)/100]
	}
	q.spans = map[string]span{}
	for i, value := range q.values {
		q.spans[value] = span{-reach(2 * i), reach(2*i + 1)}
	}
	q.want, err = q.outputs(ctx, q.model)
	return err
}

func (q *quantiser) outputs(ctx context.Context, m *graph.Model) ([]float32, error) {
	network, err := builder.Compile(withSizes(m), q.run)
	if err != nil {
		return nil, err
	}
	return network.RunSet(ctx, q.samples)
}

// divergence returns the mean Kullback-Leibler divergence of the probabilities from the model's own.
func (q *quantiser) divergence(ctx context.Context, precisions []precision) (float64, error) {
	got, err := q.outputs(ctx, q.quantised(precisions))
	if err != nil {
		return 0, err
	}
	want, classes, sum := slices.Clone(q.want), len(got)/q.samples.Len(), 0.0
	toProbabilities(got, classes)
	toProbabilities(want, classes)
	for i, p := range want {
		const floor = 1e-30
		sum += float64(p) * math.Log((float64(p)+floor)/(float64(got[i])+floor))
	}
	return sum / float64(q.samples.Len()), nil
}

// choose quantises everything, and then takes back what does the most harm on its own until the whole is close enough.
func (q *quantiser) choose(ctx context.Context) ([]precision, error) {
	precisions := slices.Repeat([]precision{integerArithmetic}, len(q.layers))
	harm := slices.Repeat([]float32{-1}, len(q.layers)) // not yet measured
	// A small head would save nothing, and all its error would reach the logits.
	if last := len(q.layers) - 1; 30*len(q.layers[last].Weight.Floats) < q.model.ParameterCount() {
		precisions[last] = floating
	}
	for {
		whole, err := q.divergence(ctx, precisions)
		if err != nil || whole <= slightDivergence {
			return precisions, err
		}
		for i := range harm {
			if harm[i] < 0 && precisions[i] != floating {
				alone := make([]precision, len(q.layers))
				alone[i] = precisions[i]
				divergence, err := q.divergence(ctx, alone)
				if err != nil {
					return nil, err
				}
				harm[i] = float32(math.Abs(divergence))
			}
		}
		worst := linalg.ArgMax(harm)
		// Where one layer does most of the harm, its arithmetic is a small price.
		bargain := precisions[worst] == integerArithmetic && float64(harm[worst]) > whole/2
		if whole <= mostDivergence && !bargain {
			return precisions, nil
		} else if precisions[worst] == floating {
			return nil, errors.New("the model's results are not finite")
		}
		precisions[worst], harm[worst] = precisions[worst]-1, -1
	}
}
