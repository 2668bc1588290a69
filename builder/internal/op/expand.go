package op

import "slices"

func init() { register("Expand", 2, 2, prepareExpand).integersFrom(0) }

func prepareExpand(c *Call) (Result, error) {
	x := c.In[0]
	from := c.written(x)
	shape, err := broadcastShapes(from, c.list(1, ""))
	if err != nil {
		return Result{}, err
	}
	if len(from) < len(shape) {
		return same(c.apply("Expand", nil, c.reshape(x, slices.Concat(ones(len(shape)-len(from)), from)), c.In[1]))
	}
	picks := wholeAxes(x.Shape)
	for axis, d := range shape {
		if d != from[axis] {
			picks[axis] = pick{axis, d, func(int) int { return 0 }}
		}
	}
	return c.selected(picks, 0)
}
