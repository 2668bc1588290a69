package engine

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/wtaonnx/wtaonnx/builder/internal/op"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// tape is the gorgonia graph of a training step, and the machine that runs it.
type tape struct {
	graph   *gorgonia.ExprGraph
	machine gorgonia.VM
	nodes   map[*buffer]*gorgonia.Node
	memory  map[gorgonia.Value][]float32
	weights []*weight
	grads   gorgonia.Nodes
	named   int
	// spare holds the buffers of gradients that have been used up.
	spare   [][]float32
	borrows map[gorgonia.Value]bool
	// unread gives the tensors of gradients their length. Their real memory is lent.
	unread []float32
}

func newTape(steps []*step, loss *value, pool *parallel.Pool) (*tape, error) {
	t := &tape{graph: gorgonia.NewGraph(), nodes: map[*buffer]*gorgonia.Node{}, memory: map[gorgonia.Value][]float32{},
		borrows: map[gorgonia.Value]bool{}}
	for _, s := range steps {
		for _, v := range s.in {
			if v != nil && v.NeedsGrad && v.size > len(t.unread) {
				t.unread = v.data
			}
		}
		if err := t.add(s); err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
	}
	var parameters gorgonia.Nodes
	for _, w := range t.weights {
		parameters = append(parameters, t.nodes[w.value.buffer])
	}
	var err error
	t.grads, err = gorgonia.Backpropagate(gorgonia.Nodes{t.nodes[loss.buffer]},
		gorgonia.Nodes{t.leaf("one", []float32{1})}, parameters)
	if err != nil {
		return nil, fmt.Errorf("deriving the gradients: %w", err)
	}
	t.machine = gorgonia.NewTapeMachine(t.graph, gorgonia.WithEngine(adder{tape: t, pool: pool}))
	return t, nil
}

// name numbers what it names, because gorgonia merges nodes that look equal.
func (t *tape) name(what string) string {
	t.named++
	return fmt.Sprint(t.named, " ", what)
}

func (t *tape) leaf(what string, data []float32) *gorgonia.Node {
	return gorgonia.NewVector(t.graph, tensor.Float32, gorgonia.WithName(t.name(what)),
		gorgonia.WithShape(len(data)), gorgonia.WithValue(t.wrap(data)))
}

// add makes a step a node. Constants stay inside it.
func (t *tape) add(s *step) (err error) {
	forward := t.operator(s.name, s.out.data, func([]gorgonia.Value) { s.forward() })
	var children gorgonia.Nodes
	var slots []int
	for i, v := range s.in {
		if v == nil || v.Const != nil {
			continue
		}
		if t.nodes[v.buffer] == nil {
			t.nodes[v.buffer] = t.leaf("input", v.data)
			if v.NeedsGrad {
				t.weights = append(t.weights, v.weight)
			}
		}
		children, slots = append(children, t.nodes[v.buffer]), append(slots, i)
		forward.differentiable = append(forward.differentiable, v.NeedsGrad)
	}
	forward.derive = func(out, outGrad *gorgonia.Node) (gorgonia.Nodes, error) {
		return t.derive(s, slots, out, outGrad)
	}
	t.nodes[s.out.buffer], err = forward.apply(children...)
	return err
}

// derive makes one node for a step's backward kernel, and behind it one for
// each gradient that the kernel writes.
func (t *tape) derive(s *step, slots []int, out, outGrad *gorgonia.Node) (gorgonia.Nodes, error) {
	inGrad, borrowers := make([][]float32, len(s.in)), make([]gorgonia.Value, len(s.in))
	backward, err := t.operator(s.name+" backward", make([]float32, 1), func(in []gorgonia.Value) {
		// What comes back last is lent first, so the first input's gradient replaces the output's.
		overwriter, ok := s.kernel.(op.Overwriter)
		early := ok && overwriter.Overwrites() && borrowers[0] != nil
		if early {
			t.takeBack(in[1])
		}
		for i, borrower := range borrowers {
			if borrower != nil {
				inGrad[i] = t.lend(borrower, s.in[i].size)
			}
		}
		s.kernel.Backward(s.inData, s.out.data, t.memory[in[1]], inGrad)
		if !early {
			t.takeBack(in[1])
		}
	}).apply(out, outGrad)
	grads := make(gorgonia.Nodes, len(slots))
	for child, i := range slots {
		v := s.in[i]
		if err != nil || !v.NeedsGrad {
			continue
		}
		gradient := t.operator(s.name+" gradient", t.unread[:v.size], func([]gorgonia.Value) {})
		if v.weight != nil && v.readers == 1 {
			inGrad[i], t.memory[gradient.out] = v.weight.grad, v.weight.grad
		} else {
			borrowers[i], t.borrows[gradient.out] = gradient.out, true
		}
		grads[child], err = gradient.apply(backward)
	}
	return grads, err
}

// lend gives a gradient memory until its one reader is done. The buffer that
// came back last is tried first, as it is the likeliest to be in cache.
func (t *tape) lend(gradient gorgonia.Value, size int) []float32 {
	var memory []float32
	for i, spare := range slices.Backward(t.spare) {
		if kernel.Fits(spare, size) {
			memory, t.spare = spare, slices.Delete(t.spare, i, i+1)
			break
		}
	}
	t.memory[gradient] = kernel.Grow(&memory, size)
	return memory
}

func (t *tape) takeBack(gradient gorgonia.Value) {
	if t.borrows[gradient] {
		t.spare = append(t.spare, t.memory[gradient])
	}
}

func (t *tape) run() error {
	defer t.machine.Reset()
	if err := t.machine.RunAll(); err != nil {
		return err
	}
	for i, w := range t.weights {
		if w.value.readers > 1 {
			copy(w.grad, t.memory[t.grads[i].Value()])
			t.takeBack(t.grads[i].Value())
		}
	}
	return nil
}
