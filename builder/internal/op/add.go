package op

import (
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

func init() { register("Add", 2, 2, prepareAdd).integersFrom(0).joining() }

var addition = arithmetic{
	integers: func(a, b int64) int64 { return a + b },
	forward:  func(s kernel.Size, out, a, b kernel.Matrix) { kernel.Add(s, out, a, b, kernel.Unbounded) },
	backward: func(_ int, b block) { kernel.Accumulate(b.Size, b.grad, b.outGrad) },
}

func prepareAdd(c *Call) (Result, error) {
	if r, ok := withChannelConstant(c, func(v float32, _ bool) (scale, shift float32) { return 1, v }); ok {
		return r, nil
	}
	a, b := c.In[0], c.In[1]
	if !slices.Equal(a.Shape, b.Shape) || a.Const != nil || b.Const != nil || a.Batched != b.Batched {
		return addition.prepare(c)
	}
	layout := max(a.Layout, b.Layout)
	c.want(0, layout)
	c.want(1, layout)
	return c.like(0, &sum{clamp{c.Env, kernel.Unbounded}}), nil
}

// sum adds two computed values of one shape, as a residual join does.
type sum struct{ clamp }

func (s *sum) Fuse(next Kernel) bool {
	c, ok := next.(*clamp)
	return ok && c.fuseInto(&s.Range)
}

func (s *sum) Forward(in [][]float32, out []float32) {
	s.pool.SplitFlat(len(out), func(lo, hi int) {
		kernel.Add(kernel.Flat(hi-lo), kernel.Row(out[lo:]), kernel.Row(in[0][lo:]), kernel.Row(in[1][lo:]), s.Range)
	})
}
