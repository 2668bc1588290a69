package op

import (
	"fmt"
	"slices"
)

func init() {
	register("MatMul", 2, 2, prepareMatMul).limits("the second input is a matrix or a vector")
}

func prepareMatMul(c *Call) (Result, error) {
	a, b := c.In[0], c.In[1]
	if len(b.Shape) > 2 {
		return Result{}, fmt.Errorf("input %q has more than two axes, which is %w", c.Node.Inputs[1], ErrUnsupported)
	}
	shape := c.written(a)
	last := len(shape) - 1
	if last < 0 || len(b.Shape) == 0 || shape[last] != b.Shape[0] {
		return Result{}, mismatch("the input", shape, "the weight", b.Shape)
	}
	if last == 1 && len(b.Shape) == 2 {
		return same(c.apply("Gemm", nil, a, b))
	}
	product := c.apply("Gemm", nil, c.reshape(a, []int{-1, shape[last]}), c.reshape(b, []int{shape[last], -1}))
	return same(c.reshape(product, slices.Concat(shape[:last], b.Shape[1:])))
}
