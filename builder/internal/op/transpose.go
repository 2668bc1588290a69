package op

import (
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func init() { register("Transpose", 1, 1, prepareTranspose).integersFrom(0) }

func prepareTranspose(c *Call) (Result, error) {
	x := c.In[0]
	rank := len(x.Shape)
	reversed := sequence(0, rank)
	slices.Reverse(reversed)
	perm := c.axes(rank, attr(c, "perm", reversed)...)
	if len(perm) != rank || c.err != nil {
		return Result{}, fmt.Errorf("perm %v does not fit an input of shape %s", perm, graph.FormatShape(x.Shape))
	}
	picks, shape := make([]pick, rank), make([]int, rank)
	for axis, from := range perm {
		picks[axis], shape[axis] = pick{axis: from, size: x.Shape[from]}, x.Shape[from]
	}
	// To or from NHWC, the values need not move: only the layout's name changes.
	for _, layouts := range [][2]Layout{{ChannelsLast, Plain}, {Plain, ChannelsLast}} {
		order := layouts[1].order(rank)
		for i, axis := range order {
			order[i] = perm[axis]
		}
		if x.Const == nil && slices.Equal(order, layouts[0].order(rank)) {
			c.want(0, layouts[0])
			return Result{Shape: shape, Layout: layouts[1]}, nil
		}
	}
	return c.selected(picks, 0)
}
