package op

import (
	"fmt"
	"math"
	"slices"
)

func init() { register("Upsample", 1, 2, prepareUpsample) }

func prepareUpsample(c *Call) (Result, error) {
	scales := c.scales(1)
	if attr(c, "mode", "nearest") == "nearest" && slices.ContainsFunc(scales, func(s float32) bool { return s < 1 }) {
		return Result{}, fmt.Errorf("nearest scales below 1, whose rounding was undefined before opset 11, are %w",
			ErrUnsupported)
	}
	return c.resized(sequence(0, len(c.In[0].Shape)), scales, nil, coordinates["asymmetric"], math.Floor)
}
