package engine

import (
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/wtaonnx/wtaonnx/builder/internal/op"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// Expression builds a batch's mean loss from two matrices with a row for each sample.
type Expression func(outputs, targets *gorgonia.Node) (*gorgonia.Node, error)

// expression is the kernel of such a loss. It has a graph of its own, since
// gorgonia's operators overwrite their operands, and ours lend each other memory.
type expression struct {
	*op.Env
	machine          gorgonia.VM
	outputs, targets []float32
	loss, grad       gorgonia.Value
}

func newExpression(env *op.Env, build Expression, samples, width int) (*expression, error) {
	e, g := &expression{Env: env, outputs: make([]float32, samples*width), targets: make([]float32, samples*width)},
		gorgonia.NewGraph()
	matrix := func(name string, data []float32) *gorgonia.Node {
		value := tensor.New(tensor.WithShape(samples, width), tensor.WithBacking(data))
		return gorgonia.NewMatrix(g, tensor.Float32, gorgonia.WithName(name), gorgonia.WithShape(samples, width),
			gorgonia.WithValue(value))
	}
	outputs := matrix("outputs", e.outputs)
	loss, err := build(outputs, matrix("targets", e.targets))
	if err != nil {
		return nil, err
	}
	gorgonia.Read(loss, &e.loss)
	grads, err := gorgonia.Grad(loss, outputs)
	if err != nil {
		return nil, err
	}
	gorgonia.Read(grads[0], &e.grad)
	e.machine = gorgonia.NewTapeMachine(g)
	return e, nil
}

// share is the weight of this rank's samples in the whole batch.
func (e *expression) share() float32 { return float32(e.Batch) / float32(e.Whole) }

func (e *expression) Forward(in [][]float32, out []float32) {
	copy(e.outputs, in[0])
	copy(e.targets, in[1])
	defer e.machine.Reset()
	if err := e.machine.RunAll(); err != nil {
		panic(err) // the tape returns it as the step's error
	}
	out[0] = e.share() * e.loss.Data().(float32)
}

func (e *expression) Backward(_ [][]float32, _, outGrad []float32, inGrad [][]float32) {
	kernel.Scale(inGrad[0], e.share()*outGrad[0], e.grad.Data().([]float32))
}
