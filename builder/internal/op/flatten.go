package op

import "github.com/wtaonnx/wtaonnx/builder/graph"

func init() {
	register("Flatten", 1, 1, func(c *Call) (Result, error) {
		shape, axis := c.written(c.In[0]), attr(c, "axis", 1)
		if axis != len(shape) {
			axis = c.axes(len(shape), axis)[0]
		}
		return c.reshaped([]int{graph.Size(shape[:axis]), graph.Size(shape[axis:])})
	}).integersFrom(0)
}
