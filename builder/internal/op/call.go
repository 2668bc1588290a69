package op

import (
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// Call is a node being prepared.
type Call struct {
	*Env
	Node *graph.Node
	// In is nil where an optional input is left out.
	In []*Value
	// Wanted is set by Prepare: the layout in which the kernel takes each input.
	Wanted []Layout
	// Plan plans a further node, for an operator that is made of others.
	Plan func(n *graph.Node, in []*Value) (*Value, error)

	read []string
	err  error
}

// fail makes Prepare fail. Of several errors, the first is the cause.
func (c *Call) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

// apply returns the result of another operator, or after a failure its input.
func (c *Call) apply(op string, attrs graph.Attrs, in ...*Value) *Value {
	if c.err != nil {
		return in[0]
	}
	// A value on the way to the node's output goes by the output's name.
	part := &graph.Node{Name: c.Node.Name, Op: op, Attrs: attrs, Outputs: c.Node.Outputs,
		Inputs: slices.Repeat([]string{c.Node.Output()}, len(in))}
	for i, v := range in {
		if own := slices.Index(c.In, v); own >= 0 {
			part.Inputs[i] = c.Node.Inputs[own]
		}
	}
	out, err := c.Plan(part, in)
	if err != nil {
		c.err = err
		return in[0]
	}
	return out
}

// affine returns scale·x + shift.
func (c *Call) affine(x *Value, scale, shift float32) *Value {
	if scale != 1 {
		x = c.apply("Mul", nil, x, number(scale))
	}
	if shift != 0 {
		x = c.apply("Add", nil, x, number(shift))
	}
	return x
}

// want asks for input i in a layout. Without it, an input comes as it is.
func (c *Call) want(i int, layout Layout) { c.Wanted[i] = layout }

// optional returns input i, or nil if it is left out.
func (c *Call) optional(i int) *Value {
	if i >= len(c.In) {
		return nil
	}
	return c.In[i]
}

// like returns a result with the shape and layout of input i.
func (c *Call) like(i int, k Kernel) Result {
	return Result{Shape: c.In[i].Shape, Layout: c.Wanted[i], Kernel: k}
}

// attr returns an attribute, or fallback if the node lacks it. One of another
// type makes Prepare fail.
func attr[T any](c *Call, name string, fallback T) T {
	c.read = append(c.read, name)
	raw, present := c.Node.Attrs[name]
	value, ok := raw.(T)
	if present && !ok {
		c.fail("attribute %q is a %T, not a %T", name, raw, fallback)
	}
	if !ok {
		return fallback
	}
	return value
}

// only accepts an attribute at the one value that is supported.
func only[T comparable](c *Call, name string, supported T) {
	if value := attr(c, name, supported); value != supported {
		c.fail("attribute %q = %v is %w", name, value, ErrUnsupported)
	}
}

// scalar returns input i, which must be one constant float, or fallback.
func (c *Call) scalar(i int, fallback float32) float32 {
	v := c.optional(i)
	if v == nil {
		return fallback
	}
	if v.Const == nil || len(v.Const.Floats) != 1 {
		c.fail("input %q is not one constant number, which is %w", c.Node.Inputs[i], ErrUnsupported)
		return fallback
	}
	return v.Const.Floats[0]
}

// list returns whole numbers that older opsets give as an attribute and newer
// ones as input i, or nil if the node has neither.
func (c *Call) list(i int, attribute string) []int {
	v := c.optional(i)
	if v == nil {
		return attr[[]int](c, attribute, nil)
	}
	if !v.isInteger() {
		c.fail("input %q is not a list of constant integers, which is %w", c.Node.Inputs[i], ErrUnsupported)
		return nil
	}
	return convert[int](v.Const.Ints)
}

// needFloats refuses integers and empty tensors as input i, as kernels take neither.
func (c *Call) needFloats(i int) {
	switch v := c.In[i]; {
	case v.isInteger():
		c.fail("input %q has an integer type, which is %w", c.Node.Inputs[i], ErrUnsupported)
	case graph.Size(v.Shape) == 0:
		c.fail("input %q is empty, which is %w", c.Node.Inputs[i], ErrUnsupported)
	}
}

// axes counts axes of a shape from the front, and checks that they are distinct.
// After a failure they are all zero.
func (c *Call) axes(rank int, axes ...int) []int {
	resolved := make([]int, len(axes))
	for i, axis := range axes {
		if axis < -rank || axis >= rank || slices.Contains(resolved[:i], (axis+rank)%rank) {
			c.fail("axis %d is repeated, or not one of %d axes", axis, rank)
			return make([]int, len(axes))
		}
		resolved[i] = (axis + rank) % rank
	}
	return resolved
}

// along is axes for those along which the node moves or combines the first input's values.
func (c *Call) along(axes ...int) ([]int, error) {
	axes = c.axes(len(c.In[0].Shape), axes...)
	if c.In[0].Batched && slices.Contains(axes, 0) {
		c.mixSamples()
	}
	return axes, c.err
}

// mismatch reports two shapes that do not go together.
func mismatch(what string, a []int, with string, b []int) error {
	return fmt.Errorf("%s of shape %s does not fit %s of shape %s", what, graph.FormatShape(a), with,
		graph.FormatShape(b))
}
