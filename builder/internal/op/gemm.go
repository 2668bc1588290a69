package op

import (
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

func init() { register("Gemm", 2, 3, prepareGemm) }

// A dense layer is a convolution of images that have one pixel.
func prepareGemm(c *Call) (Result, error) {
	in, weight := c.In[0].Shape, c.In[1].Shape
	if len(in) != 2 || len(weight) != 2 {
		return Result{}, mismatch("the input", in, "the weight", weight)
	}
	rows, inputs := in[0], in[1]
	c.want(0, Plain)
	if attr(c, "transA", 0) != 0 {
		rows, inputs = inputs, rows
		c.want(0, Transposed)
		if _, err := c.along(0); err != nil {
			return Result{}, err
		}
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
	alpha, beta, bias := attr(c, "alpha", float32(1)), attr(c, "beta", float32(1)), c.optional(2)
	if alpha == 1 && (bias == nil ||
		beta == 1 && (slices.Equal(bias.Shape, []int{filters}) || slices.Equal(bias.Shape, []int{1, filters}))) {
		return Result{Shape: []int{rows, filters}, Kernel: newConv(c, pointwise(rows, inputs, patch.One), filters, 1)},
			nil
	}
	transposes := graph.Attrs{"transA": attr(c, "transA", 0), "transB": attr(c, "transB", 0)}
	out := c.affine(c.apply("Gemm", transposes, c.In[:2]...), alpha, 0)
	if bias != nil {
		out = c.apply("Add", nil, out, c.affine(bias, beta, 0))
	}
	return same(out)
}
