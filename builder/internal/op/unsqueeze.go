package op

import (
	"fmt"
	"slices"
)

func init() {
	register("Unsqueeze", 1, 2, func(c *Call) (Result, error) {
		shape, axes := c.written(c.In[0]), c.list(1, "axes")
		if len(shape)+len(axes) > maxAxes {
			return Result{}, fmt.Errorf("a result with more than %d axes is %w", maxAxes, ErrUnsupported)
		}
		for _, axis := range slices.Sorted(slices.Values(c.axes(len(shape)+len(axes), axes...))) {
			shape = slices.Insert(shape, axis, 1)
		}
		return c.reshaped(shape)
	}).integersFrom(0)
}
