package op

import "github.com/wtaonnx/wtaonnx/internal/patch"

func init() {
	register("ReduceMax", 1, 2, func(c *Call) (Result, error) {
		return c.reduced(func(g patch.Geometry) Kernel {
			return &maxPool{Env: c.Env, Geometry: g, learning: c.In[0].NeedsGrad}
		})
	}).integersFrom(1)
}
