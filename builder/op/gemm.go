package op

import (
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

func init() { register("Gemm", 2, 3, prepareGemm) }

// A dense layer is a convolution of images that have one pixel.
func prepareGemm(c *Call) (Result, error) {
	only(c, "alpha", float32(1))
	only(c, "beta", float32(1))
	in, weight := c.In[0].Shape, c.In[1].Shape
	if len(in) != 2 || len(weight) != 2 {
		return Result{}, mismatch("the input", in, "the weight", weight)
	}
	rows, inputs := in[0], in[1]
	c.want(0, Plain)
	if attr(c, "transA", 0) != 0 {
		rows, inputs = inputs, rows
		c.want(0, Transposed)
	}
	filters, depth := weight[0], weight[1]
	c.want(1, Plain)
	if attr(c, "transB", 0) == 0 {
		filters, depth = depth, filters
		c.want(1, Transposed)
	}
	if depth != inputs {
		return Result{}, mismatch("the input", in, "the weight", weight)
	}
	if bias := c.optional(2); bias != nil && (graph.Size(bias.Shape) != filters || filters > 1 && bias.Shape[len(bias.Shape)-1] != filters) {
		return Result{}, fmt.Errorf("a bias of shape %s for %d outputs is %w", graph.FormatShape(bias.Shape), filters, ErrUnsupported)
	}
	return Result{Shape: []int{rows, filters}, Kernel: newConv(c, pointwise(rows, inputs, patch.One), filters, 1)}, nil
}
