package op

import "github.com/wtaonnx/wtaonnx/builder/graph"

func init() {
	register("ReduceSum", 1, 2, func(c *Call) (Result, error) {
		attrs := graph.Attrs{"keepdims": attr(c, "keepdims", 1),
			"noop_with_empty_axes": attr(c, "noop_with_empty_axes", 0)}
		mean := c.apply("ReduceMean", attrs, c.In[0], integers(c.list(1, "axes")...))
		return same(c.affine(mean, float32(graph.Size(c.In[0].Shape)/graph.Size(mean.Shape)), 0))
	}).integersFrom(1)
}
