package op

import (
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

func init() {
	register("ReduceMean", 1, 2, func(c *Call) (Result, error) {
		return c.reduced(func(g patch.Geometry) Kernel { return &averagePool{Env: c.Env, Geometry: g} })
	}).integersFrom(1)
}

// reduced prepares a reduction. Axes that are neighbours in memory are the
// positions of one pooling window, so the input is read in its own layout.
func (c *Call) reduced(pool func(patch.Geometry) Kernel) (Result, error) {
	x, axes, keep := c.In[0], c.list(1, "axes"), attr(c, "keepdims", 1) != 0
	if noop := attr(c, "noop_with_empty_axes", 0) != 0; len(axes) == 0 && !noop {
		axes = sequence(0, len(x.Shape))
	}
	axes, err := c.along(axes...)
	if err != nil || len(axes) == 0 {
		return Result{Values: []*Value{x}}, err
	}
	if !keep {
		return same(c.apply("Squeeze", nil, c.apply(c.Node.Op, nil, x, integers(axes...)), integers(axes...)))
	}
	order := x.Layout.order(len(x.Shape))
	first := slices.IndexFunc(order, func(axis int) bool { return slices.Contains(axes, axis) })
	shape, positions := slices.Clone(x.Shape), 1
	for i, axis := range order[first:][:len(axes)] {
		if !slices.Contains(axes, axis) {
			done := order[first:][:i]
			rest := slices.DeleteFunc(axes, func(axis int) bool { return slices.Contains(done, axis) })
			return same(c.apply(c.Node.Op, nil, c.apply(c.Node.Op, nil, x, integers(done...)), integers(rest...)))
		}
		shape[axis], positions = 1, positions*shape[axis]
	}
	channels := x.Layout.strides(x.Shape)[order[first+len(axes)-1]]
	g := pointwise(graph.Size(shape)/channels, channels, patch.XY{Y: 1, X: positions})
	g.Kernel, g.Out = g.In, patch.One
	return Result{Shape: shape, Layout: x.Layout, Kernel: pool(g)}, nil
}
