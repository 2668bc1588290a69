package engine

import (
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/internal/op"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// Runner computes one value of a model whose weights stay as they are.
type Runner struct {
	// Input takes a batch of samples, channels last. Run leaves the value in Output.
	Input, Output []float32
	steps         []*step
	turn          *Runner // if set, it does the work
}

// NewRunner compiles the part of m that leads to the named value.
// A graph that takes only the batch size that it is written for runs in turns.
// Runners of the same model and value can share a cache, which may be nil.
func NewRunner(m *graph.Model, output string, layout op.Layout, batch int, pool *parallel.Pool,
	cache *op.Cache) (*Runner, error) {
	r, err := compile(m, output, layout, batch, pool, cache)
	if written := writtenBatch(m); err != nil && batch != written {
		if r, err = compile(m, output, layout, written, pool, cache); err == nil {
			r = &Runner{Input: make([]float32, len(r.Input)/written*batch),
				Output: make([]float32, len(r.Output)/written*batch), turn: r}
		}
	}
	return r, err
}

func compile(m *graph.Model, output string, layout op.Layout, batch int, pool *parallel.Pool,
	cache *op.Cache) (_ *Runner, err error) {
	defer contain(&err)
	p, err := newPlan(m, batch, pool)
	if err != nil {
		return nil, err
	}
	p.env.Cache = cache
	out, err := p.compute(output, layout)
	if err != nil {
		return nil, err
	}
	p.fuse()
	p.input.data = kernel.Alloc[float32](p.input.size)
	p.input.readers++
	// A buffer goes back to the free list after its last reader. The one
	// freed last is taken first, as it is the likeliest to be in cache.
	var free [][]float32
	for _, s := range p.steps {
		var memory []float32
		if len(free) > 0 {
			memory, free = free[len(free)-1], free[:len(free)-1]
		}
		s.out.data = kernel.Grow(&memory, s.out.size)
		p.bind(s)
		for _, v := range s.in {
			if v != nil && v.Const == nil {
				if v.readers--; v.readers == 0 {
					free = append(free, v.data)
				}
			}
		}
	}
	return &Runner{Input: p.input.data, Output: out.data, steps: slices.Clip(p.steps)}, nil
}

// Run computes Output from Input.
func (r *Runner) Run() (err error) {
	defer contain(&err)
	for _, s := range r.steps {
		s.forward()
	}
	for in, out := r.Input, r.Output; r.turn != nil && len(in) > 0; {
		taken := copy(r.turn.Input, in)
		clear(r.turn.Input[taken:])
		if err := r.turn.Run(); err != nil {
			return err
		}
		in, out = in[taken:], out[copy(out, r.turn.Output):]
	}
	return nil
}
