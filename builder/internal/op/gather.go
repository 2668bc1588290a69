package op

import (
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func init() { register("Gather", 2, 2, prepareGather).integersFrom(0).limits("constant indices") }

func prepareGather(c *Call) (Result, error) {
	axes, err := c.along(attr(c, "axis", 0))
	if err != nil {
		return Result{}, err
	}
	x, axis, indices := c.In[0], axes[0], c.list(1, "")
	if len(c.In[1].Shape) != 1 {
		shape := c.written(x)
		listed := c.apply("Gather", graph.Attrs{"axis": axis}, x, integers(indices...))
		return same(c.reshape(listed, slices.Concat(shape[:axis], c.In[1].Shape, shape[axis+1:])))
	}
	n := x.Shape[axis]
	if i := slices.IndexFunc(indices, func(index int) bool { return index < -n || index >= n }); i >= 0 {
		return Result{}, fmt.Errorf("index %d is not one of %d positions", indices[i], n)
	}
	picks := wholeAxes(x.Shape)
	picks[axis] = pick{axis, len(indices), func(i int) int { return (indices[i] + n) % n }}
	return c.selected(picks, 0)
}
