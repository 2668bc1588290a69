package op

import (
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func init() { register("GlobalAveragePool", 1, 1, globalPool("ReduceMean")) }

func globalPool(reduction string) func(c *Call) (Result, error) {
	return func(c *Call) (Result, error) {
		shape := c.In[0].Shape
		if len(shape) < 3 {
			return Result{}, fmt.Errorf("an input of shape %s has no positions to pool", graph.FormatShape(shape))
		}
		return same(c.apply(reduction, nil, c.In[0], integers(sequence(2, len(shape))...)))
	}
}
