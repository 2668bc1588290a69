package op

import (
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

func init() { register("GlobalAveragePool", 1, 1, prepareGlobalAveragePool) }

func prepareGlobalAveragePool(c *Call) (Result, error) {
	shape := c.In[0].Shape
	if len(shape) < 3 {
		return Result{}, fmt.Errorf("an input of shape %s has no positions to pool", graph.FormatShape(shape))
	}
	c.want(0, ChannelsLast)
	g := pointwise(shape[0], shape[1], patch.XY{Y: 1, X: graph.Size(shape[2:])})
	g.Kernel, g.Out = g.In, patch.One
	return Result{Shape: slices.Concat(shape[:2], slices.Repeat([]int{1}, len(shape)-2)), Layout: ChannelsLast,
		Kernel: &averagePool{Env: c.Env, window: window{Geometry: g}}}, nil
}
