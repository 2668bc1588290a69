package op

import (
	"cmp"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func init() { register("Reshape", 2, 2, prepareReshape).integersFrom(0) }

func prepareReshape(c *Call) (Result, error) {
	from, shape := c.written(c.In[0]), c.list(1, "")
	if attr(c, "allowzero", 0) == 0 {
		for i := range min(len(shape), len(from)) {
			shape[i] = cmp.Or(shape[i], from[i])
		}
	}
	free := slices.Index(shape, -1)
	if free >= 0 {
		shape[free] = 1
	}
	size, err := sizeWithin(shape, MaxElements)
	if err != nil {
		return Result{}, err
	}
	if free >= 0 && size > 0 {
		shape[free] = graph.Size(from) / size
	}
	if graph.Size(shape) != graph.Size(from) {
		return Result{}, mismatch("the input", from, "a result", c.list(1, ""))
	}
	return c.reshaped(shape)
}

// reshape applies Reshape, so the shape is that for the graph's batch size.
func (c *Call) reshape(v *Value, shape []int) *Value {
	return c.apply("Reshape", nil, v, integers(shape...))
}
