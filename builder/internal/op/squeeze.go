package op

import (
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func init() {
	register("Squeeze", 1, 2, func(c *Call) (Result, error) {
		from := c.written(c.In[0])
		axes := c.axes(len(from), c.list(1, "axes")...)
		var shape []int
		for axis, d := range from {
			switch chosen := slices.Contains(axes, axis); {
			case chosen && d != 1:
				return Result{}, fmt.Errorf("axis %d of the shape %s is not of size 1", axis, graph.FormatShape(from))
			case !chosen && (d != 1 || len(axes) > 0):
				shape = append(shape, d)
			}
		}
		return c.reshaped(shape)
	}).integersFrom(0)
}
