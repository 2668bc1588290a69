package op

import "github.com/wtaonnx/wtaonnx/internal/kernel"

func init() {
	register("Relu", 1, 1, func(c *Call) (Result, error) {
		return c.like(0, &clamp{c.Env, kernel.Range{High: kernel.Unbounded.High}}), nil
	})
}

// clamp limits each value to a range.
type clamp struct {
	*Env
	kernel.Range
}

// fuseInto takes the place of a kernel's own clamp, if that is still free.
func (c *clamp) fuseInto(r *kernel.Range) bool {
	free := *r == kernel.Unbounded
	if free {
		*r = c.Range
	}
	return free
}

func (c *clamp) Forward(in [][]float32, out []float32) {
	c.pool.SplitFlat(len(out), func(lo, hi int) {
		kernel.Clamp(kernel.Flat(hi-lo), kernel.Row(out[lo:]), kernel.Row(in[0][lo:]), c.Range)
	})
}

// Backward gives the gradient to every input that wants one.
func (c *clamp) Backward(_ [][]float32, out, outGrad []float32, inGrad [][]float32) {
	c.pool.SplitFlat(len(out), func(lo, hi int) {
		for _, grad := range inGrad {
			if grad != nil {
				kernel.ClampGrad(kernel.Flat(hi-lo), kernel.Row(grad[lo:]), kernel.Row(outGrad[lo:]),
					kernel.Row(out[lo:]), c.Range)
			}
		}
	})
}
