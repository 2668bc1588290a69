package op

import (
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func init() { register("LRN", 1, 1, prepareLRN) }

func prepareLRN(c *Call) (Result, error) {
	x, size := c.In[0], attr(c, "size", 0)
	const widest = 1024
	if len(x.Shape) < 2 || size < 1 || size > widest {
		return Result{}, fmt.Errorf("attribute \"size\" = %d for an input of shape %s is %w", size,
			graph.FormatShape(x.Shape), ErrUnsupported)
	}
	squares := c.apply("Pad", nil, c.apply("Mul", nil, x, x), integers((size-1)/2, size/2), number(0), integers(1))
	neighbours := make([]*Value, size)
	for i := range neighbours {
		neighbours[i] = c.slice(squares, 1, i, i+x.Shape[1])
	}
	energy := c.affine(c.apply("Mean", nil, neighbours...), attr(c, "alpha", float32(1e-4)),
		attr(c, "bias", float32(1)))
	return same(c.apply("Div", nil, x, c.apply("Pow", nil, energy, number(attr(c, "beta", float32(0.75))))))
}
