package engine

import (
	"hash"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	// Without this version of it, gorgonia panics at start-up on a current Go.
	_ "go4.org/unsafe/assume-no-moving-gc"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// operator presents a kernel to gorgonia. Every value is a flat vector there,
// and the operator owns its output, so running the tape copies nothing.
type operator struct {
	name           string
	id             uint32
	arity          int
	out            *tensor.Dense
	do             func(in []gorgonia.Value)
	differentiable []bool
	derive         func(out, outGrad *gorgonia.Node) (gorgonia.Nodes, error)
}

var _ gorgonia.SDOp = (*operator)(nil)

func (t *tape) operator(what string, out []float32, do func(in []gorgonia.Value)) *operator {
	name := t.name(what)
	return &operator{name: name, id: uint32(t.named), out: t.wrap(out), do: do}
}

func (o *operator) apply(children ...*gorgonia.Node) (*gorgonia.Node, error) {
	o.arity = len(children)
	if o.differentiable == nil {
		o.differentiable = make([]bool, o.arity)
	}
	return gorgonia.ApplyOp(o, children...)
}

func (o *operator) Arity() int { return o.arity }

func (o *operator) Type() hm.Type {
	return hm.NewFnType(slices.Repeat([]hm.Type{gorgonia.TensorType{Dims: 1, Of: tensor.Float32}}, o.arity+1)...)
}

func (o *operator) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return o.out.Shape().Clone(), nil
}

// Do runs on gorgonia's own goroutine, where no caller could recover a panic.
func (o *operator) Do(in ...gorgonia.Value) (_ gorgonia.Value, err error) {
	defer contain(&err)
	o.do(in)
	return o.out, nil
}

func (o *operator) ReturnsPtr() bool      { return false }
func (o *operator) CallsExtern() bool     { return false }
func (o *operator) OverwritesInput() int  { return -1 }
func (o *operator) WriteHash(h hash.Hash) { _, _ = h.Write([]byte(o.name)) }
func (o *operator) Hashcode() uint32      { return o.id }
func (o *operator) String() string        { return o.name }
func (o *operator) DiffWRT(int) []bool    { return o.differentiable }

func (o *operator) SymDiff(_ gorgonia.Nodes, out, outGrad *gorgonia.Node) (gorgonia.Nodes, error) {
	return o.derive(out, outGrad)
}

// wrap makes a tensor of data, and remembers data: a tensor's own view of it
// lacks the capacity that kernels rely on.
func (t *tape) wrap(data []float32) *tensor.Dense {
	wrapped := tensor.New(tensor.WithShape(len(data)), tensor.WithBacking(data))
	t.memory[wrapped] = data
	return wrapped
}

// adder does the one thing that gorgonia computes itself: the sum of the
// gradients of a value that has several readers.
type adder struct {
	gorgonia.StandardEngine
	tape *tape
	pool *parallel.Pool
}

// Add overwrites a, which is safe because each gradient has only one reader.
func (e adder) Add(a, b tensor.Tensor, _ ...tensor.FuncOpt) (tensor.Tensor, error) {
	sum, term := e.tape.memory[a], e.tape.memory[b]
	e.pool.SplitFlat(len(sum), func(lo, hi int) {
		kernel.Accumulate(kernel.Flat(hi-lo), kernel.Row(sum[lo:]), kernel.Row(term[lo:]))
	})
	e.tape.takeBack(b)
	return a, nil
}
