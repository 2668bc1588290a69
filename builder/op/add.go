package op

import (
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

func init() { register("Add", 2, 2, prepareAdd) }

func prepareAdd(c *Call) (Result, error) {
	if r, ok := withChannelConstant(c, func(v float32, _ bool) (scale, shift float32) { return 1, v }); ok {
		return r, nil
	}
	a, b := c.In[0], c.In[1]
	if !slices.Equal(a.Shape, b.Shape) || a.Const != nil || b.Const != nil {
		return Result{}, mismatch("one input", a.Shape, "the other", b.Shape)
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
