package op

import (
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func init() {
	register("Tile", 2, 2, func(c *Call) (Result, error) {
		shape, repeats := c.In[0].Shape, c.list(1, "")
		if _, err := sizeWithin(repeats, MaxElements); err != nil || len(repeats) != len(shape) {
			return Result{}, fmt.Errorf("the repeats %v do not fit an input of shape %s", repeats,
				graph.FormatShape(shape))
		}
		picks := wholeAxes(shape)
		for axis, n := range shape {
			if repeats[axis] != 1 {
				picks[axis] = pick{axis, n * repeats[axis], func(i int) int { return i % n }}
			}
		}
		return c.selected(picks, 0)
	}).integersFrom(0)
}
