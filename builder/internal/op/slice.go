package op

import (
	"errors"
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

func init() { register("Slice", 1, 5, prepareSlice).integersFrom(0) }

func prepareSlice(c *Call) (Result, error) {
	x := c.In[0]
	starts, ends, axes, steps := c.list(1, "starts"), c.list(2, "ends"), c.list(3, "axes"), c.list(4, "")
	if axes == nil {
		axes = sequence(0, len(starts))
	}
	if steps == nil {
		steps = ones(len(starts))
	}
	axes = c.axes(len(x.Shape), axes...)
	if len(ends) != len(starts) || len(axes) != len(starts) || len(steps) != len(starts) || slices.Contains(steps, 0) ||
		c.err != nil {
		return Result{}, errors.New("its starts, ends, axes and steps differ in number, or a step is zero")
	}
	picks := wholeAxes(x.Shape)
	for i, axis := range axes {
		n := c.written(x)[axis]
		step := min(max(steps[i], -n-1), n+1)
		start := clampIndex(starts[i], n, 0, n)
		count := kernel.CeilDiv(clampIndex(ends[i], n, 0, n)-start, step)
		if step < 0 {
			start = clampIndex(starts[i], n, 0, n-1)
			count = kernel.CeilDiv(start-clampIndex(ends[i], n, -1, n-1), -step)
		}
		if count != n || step < 0 {
			picks[axis] = pick{axis, max(count, 0), func(i int) int { return start + i*step }}
		}
	}
	return c.selected(picks, 0)
}

func (c *Call) slice(v *Value, axis, start, end int) *Value {
	return c.apply("Slice", nil, v, integers(start), integers(end), integers(axis))
}
