package engine

import (
	"errors"
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/internal/op"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// weight is a tensor that training changes: a parameter or a statistic.
type weight struct {
	name    string
	tensor  *graph.Tensor
	value   *value
	settled bool // its layout is decided
	grad    []float32
}

// Parameter is one tensor's place in a Trainer's Values and Grads. A layer's
// weight lies there filter by filter, each with its channels last.
type Parameter struct {
	Name   string
	Lo, Hi int
}

// Trainer computes a model's loss and gradients. It works on its own copy of
// the weights, in one arena, until Store is called.
type Trainer struct {
	// Input takes a batch of samples, channels last, and Targets a row of
	// class weights for each. Run leaves the model's output in Logits.
	Input, Targets, Logits []float32
	// Values holds the parameters and then the running statistics. Grads
	// matches the parameters.
	Values, Grads []float32
	Parameters    []Parameter

	plan *plan
	loss *value
	tape *tape
}

// NewTrainer compiles m for training the tensors for which learns is true.
// The loss is cross-entropy, unless an expression is given.
func NewTrainer(m *graph.Model, learns func(tensor string) bool, loss Expression, batch int, seed uint64,
	pool *parallel.Pool) (_ *Trainer, err error) {
	defer contain(&err)
	p, logits, err := planTraining(m, learns, batch, pool)
	if err != nil {
		return nil, err
	}
	p.env.Seed = seed
	targets := newValue(logits.Shape, op.Plain, false)
	t := &Trainer{plan: p}
	measure := op.CrossEntropy(p.env, batch, logits.Shape[1])
	if loss != nil {
		if measure, err = newExpression(p.env, loss, batch, logits.Shape[1]); err != nil {
			return nil, fmt.Errorf("the loss: %w", err)
		}
	}
	t.loss = p.addStep("loss", op.Result{Shape: []int{1}, Kernel: measure}, logits, targets)
	p.fuse()

	t.placeWeights()
	p.input.data, targets.data = kernel.Alloc[float32](p.input.size), kernel.Alloc[float32](targets.size)
	for _, s := range p.steps {
		s.out.data = kernel.Alloc[float32](s.out.size)
		p.bind(s)
	}
	t.Input, t.Targets, t.Logits = p.input.data, targets.data, logits.data
	t.Load()
	t.tape, err = newTape(p.steps, t.loss, pool)
	return t, err
}

// planTraining plans the way to the logits, and checks that they can be trained.
func planTraining(m *graph.Model, learns func(tensor string) bool, batch int, pool *parallel.Pool) (*plan, *value,
	error) {
	p, err := newPlan(m, batch, pool)
	if err != nil {
		return nil, nil, err
	}
	p.learns, p.env.Training = learns, true
	logits, err := p.compute(m.Output, op.Plain)
	switch {
	case err != nil:
		if _, other := Describe(m, m.Output); other == nil && batch != p.env.Written {
			err = fmt.Errorf("the graph runs on batches of %d, but cannot be trained on batches of %d: %w",
				p.env.Written, batch, err)
		}
	case !logits.NeedsGrad:
		err = errors.New("the model has no weights left to train")
	case len(logits.Shape) < 2 || logits.Shape[0] != batch || logits.size != batch*logits.Shape[1]:
		err = fmt.Errorf("the output has the shape %s, not one score for each class",
			graph.FormatShape(p.oneSample(logits)))
	}
	return p, logits, err
}

func (t *Trainer) placeWeights() {
	const line = 16 // floats
	starts, end := map[*weight]int{}, 0
	for _, role := range []graph.Role{graph.Parameter, graph.Statistic} {
		for _, w := range t.plan.weights {
			if w.tensor.Role == role {
				starts[w] = end
				end += (w.value.size + line - 1) / line * line
			}
		}
		if role == graph.Parameter {
			t.Grads = kernel.Alloc[float32](end)
		}
	}
	t.Values = kernel.Alloc[float32](end)
	for _, w := range t.plan.weights {
		lo, hi := starts[w], starts[w]+w.value.size
		w.value.data = t.Values[lo:hi]
		if w.tensor.Role == graph.Parameter {
			w.grad, t.Parameters = t.Grads[lo:hi], append(t.Parameters, Parameter{w.name, lo, hi})
		}
	}
}

// Join makes the samples this rank's share of a whole batch.
func (t *Trainer) Join(g cluster.Group, whole int) {
	env := t.plan.env
	env.Group, env.Whole = g, whole
	env.First, _ = g.Share(whole)
}

// Run fills Grads and returns the loss, both of the whole batch. The step's
// number decides its dropout.
func (t *Trainer) Run(step int) (loss float32, err error) {
	t.plan.env.Step = uint64(step)
	if err := t.tape.run(); err != nil {
		return 0, err
	}
	t.plan.env.Group.Sum32(t.Grads)
	t.plan.env.Group.Sum32(t.loss.data)
	return t.loss.data[0], nil
}

// Statistics returns the part of Values that follows the parameters.
func (t *Trainer) Statistics() []float32 { return t.Values[len(t.Grads):] }

// Measure sets the Statistics to those of the samples in Input.
func (t *Trainer) Measure() (err error) {
	defer contain(&err)
	t.plan.env.Measuring = true
	for _, s := range t.plan.steps {
		s.forward()
	}
	t.plan.env.Measuring = false
	return nil
}

// Load reads the weights from the model's tensors.
func (t *Trainer) Load() {
	for _, w := range t.plan.weights {
		t.plan.copyRelaid(w.value.data, w.tensor.Floats, w.tensor.Shape, op.Plain, w.value.Layout)
	}
}

// Store writes an arena laid out like Values to the tensors of the same names
// in m, which is the trained model or a clone of it.
func (t *Trainer) Store(m *graph.Model, arena []float32) {
	for _, w := range t.plan.weights {
		if lo := cap(t.Values) - cap(w.value.data); lo < len(arena) {
			t.plan.copyRelaid(m.Tensors[w.name].Floats, arena[lo:][:w.value.size], w.tensor.Shape, w.value.Layout,
				op.Plain)
		}
	}
}
