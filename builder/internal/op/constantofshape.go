package op

import (
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func init() {
	register("ConstantOfShape", 1, 1, func(c *Call) (Result, error) {
		shape, value := c.list(0, ""), attr(c, "value", number(0).Const)
		size, err := sizeWithin(shape, maxFilled)
		if err != nil {
			return Result{}, err
		}
		if len(value.Floats)+len(value.Ints) != 1 {
			return Result{}, fmt.Errorf("attribute \"value\" is not one number, which is %w", ErrUnsupported)
		}
		if value.Floats == nil {
			return fill(shape, func([]int) int64 { return value.Ints[0] })
		}
		return same(Constant(&graph.Tensor{Shape: shape, Floats: slices.Repeat(value.Floats, size)}))
	}).integersFrom(0)
}
