package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/internal/op"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// buffer is the memory behind one or more values.
type buffer struct {
	size    int
	data    []float32
	readers int
	// weight is set for a tensor that training changes.
	weight *weight
}

// value is a buffer seen with a shape and a layout. A constant has no buffer.
type value struct {
	op.Value
	*buffer
	// relaid holds the same value in other layouts.
	relaid map[op.Layout]*value
}

// step is one kernel with its operands.
type step struct {
	name   string
	kernel op.Kernel
	in     []*value // nil where left out
	out    *value
	inData [][]float32
}

// plan is a model on its way to a list of steps.
type plan struct {
	model *graph.Model
	env   *op.Env
	// learns tells which tensors training changes. It is nil for inference.
	learns  func(tensor string) bool
	input   *value
	values  map[string]*value
	steps   []*step
	weights []*weight
	windows map[string]Windows
	// spare is how many more values the folding of constants may make.
	spare int
}

func newPlan(m *graph.Model, batch int, pool *parallel.Pool) (*plan, error) {
	if _, err := kernel.Active(); err != nil {
		return nil, err
	}
	sample := m.Input.Shape
	if len(sample) == 0 {
		return nil, errors.New("the model's input has no shape")
	}
	shape, layout := slices.Concat([]int{batch}, sample), op.ChannelsLast
	if m.Input.ChannelsLast {
		shape, layout = slices.Concat([]int{batch}, sample[1:], sample[:1]), op.Plain
	}
	if err := checkShape(shape); err != nil {
		return nil, fmt.Errorf("input %q: %w", m.Input.Name, err)
	}
	input := newValue(shape, layout, false)
	input.Batched = true
	p := &plan{model: m, env: op.NewEnv(pool, m.Opset), input: input, values: map[string]*value{m.Input.Name: input},
		windows: map[string]Windows{}, spare: foldingAllowance(m)}
	p.env.Batch, p.env.Whole, p.env.Written = batch, batch, writtenBatch(m)
	return p, p.convertInput()
}

func newValue(shape []int, layout op.Layout, needsGrad bool) *value {
	return &value{Shape: shape, Layout: layout, NeedsGrad: needsGrad,
		buffer: &buffer{size: graph.Size(shape)}}
}

func constant(t *graph.Tensor) *value { return &value{Shape: t.Shape, Const: t} }

func checkShape(shape []int) error {
	size := 1
	for _, d := range shape {
		if d < 1 {
			return fmt.Errorf("the shape %s is empty or not fixed", graph.FormatShape(shape))
		}
		if d > op.MaxElements/size {
			return fmt.Errorf("the shape %s has more than %d values: use smaller images or batches",
				graph.FormatShape(shape), op.MaxElements)
		}
		size *= d
	}
	return nil
}

// compute plans the nodes that lead to a value, and returns it in a layout.
func (p *plan) compute(name string, layout op.Layout) (*value, error) {
	for _, n := range p.model.Ancestors(name) {
		if err := p.add(n); err != nil {
			return nil, Obstacle{n, err}
		}
	}
	v, err := p.result(name)
	if err != nil {
		return nil, err
	}
	v = p.inLayout(v, layout)
	v.readers++
	p.prune()
	return v, nil
}

// result returns a planned value that has a share for each sample.
func (p *plan) result(name string) (*value, error) {
	v, err := p.lookup(name)
	switch {
	case err != nil:
		return nil, err
	case !v.Batched:
		return nil, fmt.Errorf("%q does not depend on the input", name)
	case p.env.Batch > 1 && (len(v.Shape) == 0 || v.Shape[0]%p.env.Batch != 0):
		return nil, fmt.Errorf("%q has the shape %s, whose first axis does not hold the %d samples", name,
			graph.FormatShape(v.Shape), p.env.Batch)
	}
	return v, nil
}

func (p *plan) lookup(name string) (*value, error) {
	if v := p.values[name]; v != nil {
		return v, nil
	}
	t := p.model.Tensors[name]
	switch {
	case t == nil && p.model.Producer(name) != nil:
		return nil, fmt.Errorf("%q is a further output of %v, which is %w", name, p.model.Producer(name),
			op.ErrUnsupported)
	case t == nil:
		return nil, fmt.Errorf("%q is a further input or is missing, and only one input is supported", name)
	case t.Unsupported != "":
		return nil, fmt.Errorf("%q has the type %s, which is %w", name, t.Unsupported, op.ErrUnsupported)
	case len(t.Floats)+len(t.Ints) != graph.Size(t.Shape):
		return nil, fmt.Errorf("%q has %d values for the shape %s", name, len(t.Floats)+len(t.Ints),
			graph.FormatShape(t.Shape))
	case t.Role != graph.Constant && p.learns != nil && p.learns(name):
		v := newValue(t.Shape, op.Plain, t.Role == graph.Parameter)
		v.weight = &weight{name: name, tensor: t, value: v}
		p.values[name], p.weights = v, append(p.weights, v.weight)
	default:
		p.values[name] = constant(t)
	}
	return p.values[name], nil
}

func view(v *value, shape []int, layout op.Layout) *value {
	if slices.Equal(v.Shape, shape) && v.Layout == layout {
		return v
	}
	return &value{Shape: shape, Layout: layout, NeedsGrad: v.NeedsGrad, Batched: v.Batched,
		Producer: v.Producer, buffer: v.buffer}
}

// addStep schedules a kernel or, if all its inputs are constant, runs it now.
func (p *plan) addStep(name string, r op.Result, in ...*value) *value {
	s := &step{name: name, kernel: r.Kernel, in: in, out: newValue(r.Shape, r.Layout, false)}
	known := true
	for _, v := range in {
		if v != nil && v.Const == nil {
			known, s.out.NeedsGrad, s.out.Batched = false, s.out.NeedsGrad || v.NeedsGrad, s.out.Batched || v.Batched
			v.readers++
		}
	}
	if !known {
		p.steps = append(p.steps, s)
		return s.out
	}
	s.out.data = kernel.Alloc[float32](s.out.size)
	p.bind(s)
	s.forward()
	t := graph.NewTensor(graph.Constant, r.Shape...)
	p.copyRelaid(t.Floats, s.out.data, r.Shape, r.Layout, op.Plain)
	return constant(t)
}

// inLayout returns v in the given layout, adding a step if it has to be moved.
func (p *plan) inLayout(v *value, layout op.Layout) *value {
	if v.Const == nil && v.weight != nil && !v.weight.settled {
		// A weight is stored in the layout that its first reader wants.
		v.weight.settled, v.Layout = true, layout
	}
	if v.Layout == layout {
		return v
	}
	if v.Const != nil {
		return &value{Shape: v.Shape, Layout: layout, Const: v.Const}
	}
	if v.Layout != op.Plain && layout != op.Plain {
		return p.inLayout(p.inLayout(v, op.Plain), layout)
	}
	k := op.Relayout(p.env, v.Shape, v.Layout, layout)
	if k == nil {
		return view(v, v.Shape, layout)
	}
	if v.relaid == nil {
		v.relaid = map[op.Layout]*value{}
	}
	if v.relaid[layout] == nil {
		v.relaid[layout] = p.addStep("layout", op.Result{Shape: v.Shape, Layout: layout, Kernel: k}, v)
	}
	return v.relaid[layout]
}
