package builder

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// Options say what a network is built for. Shape and Classes must be given.
type Options struct {
	// Shape is one sample's: channels, height, width; or channels, length.
	Shape []int
	// Signal is set where samples are measurements, not pixels.
	Signal bool
	// Rate is a sound's samples a second, and otherwise 0.
	Rate int
	// Classes names the outputs.
	Classes []string
	// Seed decides the initial weights.
	Seed uint64
	// Variance of the initial weights, times fan-in. The default is 2, He's
	// choice for ReLU; 1 is LeCun's.
	Variance float64
}

// Limits on what Build accepts, far above what a CPU can train.
const (
	maxNodes      = 10_000
	maxParameters = 1 << 29
)

// Build returns a classifier made of the layers, with random weights. The last
// layer must give one score for each class.
func Build(layers []Layer, opts Options) (*graph.Model, error) {
	if opts.Variance == 0 {
		opts.Variance = 2
	}
	if len(opts.Shape) < 2 || len(opts.Shape) > 3 || slices.Min(opts.Shape) < 1 {
		return nil, fmt.Errorf("the sample shape %s is not channels×height×width or channels×length",
			graph.FormatShape(opts.Shape))
	}
	if len(opts.Classes) < 2 {
		return nil, fmt.Errorf("a classifier needs at least two classes, not %q", opts.Classes)
	}
	input := graph.Input{Name: "image", Shape: slices.Clone(opts.Shape), Signal: opts.Signal || opts.Rate > 0,
		Rate: opts.Rate}
	if input.Signal {
		input.Name = "signal"
	}
	n := &draft{
		model: &graph.Model{Opset: 13, Input: input, Output: input.Name, Tensors: map[string]*graph.Tensor{},
			Classes: slices.Clone(opts.Classes), Metadata: map[string]string{}},
		shape: input.Shape, variance: opts.Variance, random: rand.New(rand.NewPCG(opts.Seed, 0xb01d)),
		counts: map[string]int{},
	}
	if err := n.addAll(layers); err != nil {
		return nil, err
	}
	if len(n.model.Nodes) == 0 {
		return nil, errors.New("the network has no layers")
	}
	last := n.model.Nodes[len(n.model.Nodes)-1]
	if want := []int{len(opts.Classes)}; !slices.Equal(n.shape, want) {
		return nil, fmt.Errorf(
			"the last layer, %s, gives the shape %s, but the classes need %d: end with a dense layer without a size",
			last.Name, graph.FormatShape(n.shape), want[0])
	}
	last.Outputs[0], n.model.Output = "logits", "logits"
	return n.model, nil
}

// draft is a model being built. Its output is that of the last layer so far.
type draft struct {
	model      *graph.Model
	shape      []int // of one sample's output
	variance   float64
	random     *rand.Rand
	counts     map[string]int
	parameters int
}

func (d *draft) addAll(layers []Layer) error {
	for i, layer := range layers {
		if layer == nil {
			return fmt.Errorf("layer %d is nil", i+1)
		}
		if err := layer.addTo(d); err != nil {
			return err
		}
	}
	return nil
}

// name numbers the layers of each kind: conv1, conv2.
func (d *draft) name(kind string) string {
	d.counts[kind]++
	return kind + strconv.Itoa(d.counts[kind])
}

// add appends a node that reads the output so far and the named tensors.
func (d *draft) add(name, op string, attrs graph.Attrs, tensors ...string) error {
	if len(d.model.Nodes) >= maxNodes {
		return fmt.Errorf("the network has more than %d layers", maxNodes)
	}
	// The node alone, on an input of the present shape, is enough to check it.
	probe := &graph.Model{Opset: d.model.Opset, Input: graph.Input{Name: d.model.Output, Shape: d.shape},
		Tensors: d.model.Tensors}
	probe.Nodes = []*graph.Node{d.append(name, op, attrs, tensors...)}
	description, err := Describe(probe, d.model.Output)
	if err == nil {
		d.shape = description.Shapes[d.model.Output][1:]
	}
	return err
}

func (d *draft) append(name, op string, attrs graph.Attrs, others ...string) *graph.Node {
	node := &graph.Node{Name: name, Op: op, Attrs: attrs, Inputs: append([]string{d.model.Output}, others...),
		Outputs: []string{name + ".out"}}
	d.model.Nodes, d.model.Output = append(d.model.Nodes, node), node.Output()
	return node
}

// filled adds a tensor whose elements all have one value, and returns its name.
func (d *draft) filled(name string, role graph.Role, value float32, shape ...int) string {
	t := graph.NewTensor(role, shape...)
	for i := range t.Floats {
		t.Floats[i] = value
	}
	d.model.Tensors[name] = t
	return name
}

// addLayer appends a node with random filters of the given shape and zero biases.
func (d *draft) addLayer(name, op string, attrs graph.Attrs, bias bool, shape ...int) error {
	size := 1
	for _, n := range shape {
		if n < 1 || n > (maxParameters-d.parameters)/size {
			return fmt.Errorf("%s: its weights, of shape %s, are empty or take the network past %d parameters", name,
				graph.FormatShape(shape), maxParameters)
		}
		size *= n
	}
	d.parameters += size
	weight := graph.NewTensor(graph.Parameter, shape...)
	deviation := math.Sqrt(d.variance / float64(graph.Size(shape[1:])))
	for i := range weight.Floats {
		weight.Floats[i] = float32(d.random.NormFloat64() * deviation)
	}
	inputs := []string{name + ".weight"}
	d.model.Tensors[inputs[0]] = weight
	if bias {
		inputs = append(inputs, d.filled(name+".bias", graph.Parameter, 0, shape[0]))
	}
	return d.add(name, op, attrs, inputs...)
}
