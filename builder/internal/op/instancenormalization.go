package op

import (
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func init() {
	register("InstanceNormalization", 3, 3, func(c *Call) (Result, error) {
		if shape := c.In[0].Shape; len(shape) < 3 {
			return Result{}, fmt.Errorf("an input of shape %s has no positions to normalise", graph.FormatShape(shape))
		}
		standard, _, _ := c.standardise(2)
		return same(c.scaleChannels(standard, c.In[1], c.In[2]))
	})
}

// standardise gives the first input a mean of 0 and a variance of 1 over the axes from first on.
func (c *Call) standardise(first int) (standard, mean, inverseDeviation *Value) {
	x := c.In[0]
	axes := integers(sequence(first, len(x.Shape))...)
	mean = c.apply("ReduceMean", nil, x, axes)
	centred := c.apply("Sub", nil, x, mean)
	variance := c.apply("ReduceMean", nil, c.apply("Mul", nil, centred, centred), axes)
	inverseDeviation = c.apply("Reciprocal", nil,
		c.apply("Sqrt", nil, c.affine(variance, 1, attr(c, "epsilon", float32(1e-5)))))
	return c.apply("Mul", nil, centred, inverseDeviation), mean, inverseDeviation
}
