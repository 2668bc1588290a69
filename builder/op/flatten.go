package op

import (
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func init() {
	register("Flatten", 1, 1, func(c *Call) (Result, error) {
		shape, axis := c.In[0].Shape, attr(c, "axis", 1)
		if axis < -len(shape) || axis > len(shape) {
			return Result{}, fmt.Errorf("an input of shape %s has no axis %d", graph.FormatShape(shape), axis)
		}
		if axis < 0 {
			axis += len(shape)
		}
		c.want(0, Plain)
		return Result{Shape: []int{graph.Size(shape[:axis]), graph.Size(shape[axis:])}}, nil
	})
}
