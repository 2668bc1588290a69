package engine

import (
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/internal/op"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// prune drops the steps whose output nobody reads, or only the shape of it.
func (p *plan) prune() {
	for _, s := range slices.Backward(p.steps) {
		for _, v := range s.in {
			if s.out.readers == 0 && v != nil && v.Const == nil {
				v.readers--
			}
		}
	}
	p.steps = slices.DeleteFunc(p.steps, func(s *step) bool { return s.out.readers == 0 })
}

// fuse lets each kernel take over the only reader of its output, as often as
// it will. The fused step runs in the reader's place, when all inputs exist.
func (p *plan) fuse() {
	producers := map[*buffer]*step{}
	absorbed := map[*step]bool{}
	for _, s := range p.steps {
		for i, v := range s.in {
			if v == nil || v.Const != nil || v.readers != 1 || producers[v.buffer] == nil {
				continue
			}
			producer := producers[v.buffer]
			fuser, ok := producer.kernel.(op.Fuser)
			// Kernels plan their backward pass by their own inputs, so a
			// frozen one cannot take over a reader that learns.
			if !ok || !slices.Equal(v.Shape, producer.out.Shape) || v.NeedsGrad != s.out.NeedsGrad ||
				!fuser.Fuse(s.kernel) {
				continue
			}
			others := slices.DeleteFunc(slices.Delete(s.in, i, i+1), func(v *value) bool {
				return v == nil || v.Const != nil
			})
			s.name, s.kernel, s.in = producer.name, producer.kernel, slices.Concat(producer.in, others)
			absorbed[producer] = true
			break
		}
		producers[s.out.buffer] = s
	}
	p.steps = slices.DeleteFunc(p.steps, func(s *step) bool { return absorbed[s] })
}

type relaidKey struct {
	*graph.Tensor
	op.Layout
}

// bind collects a step's inputs, whose buffers must have their memory.
func (p *plan) bind(s *step) {
	s.inData = make([][]float32, len(s.in))
	for i, v := range s.in {
		switch {
		case v == nil:
		case v.Const == nil:
			s.inData[i] = v.data
		case v.Const.Floats != nil:
			s.inData[i] = op.Cached(p.env.Cache, relaidKey{v.Const, v.Layout}, func() []float32 {
				data := kernel.Alloc[float32](len(v.Const.Floats))
				p.copyRelaid(data, v.Const.Floats, v.Shape, op.Plain, v.Layout)
				return data
			})
		}
	}
}

func (p *plan) copyRelaid(dst, src []float32, shape []int, from, to op.Layout) {
	if k := op.Relayout(p.env, shape, from, to); k != nil {
		k.Forward([][]float32{src}, dst)
	} else {
		copy(dst, src)
	}
}

func (s *step) forward() { s.kernel.Forward(s.inData, s.out.data) }

// contain turns a panic, which only a fault of ours can cause, into an error.
func contain(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("internal error: %v", r)
	}
}
