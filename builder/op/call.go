package op

import (
	"fmt"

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

	read []string
	err  error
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
		c.err = fmt.Errorf("attribute %q is a %T, not a %T", name, raw, fallback)
	}
	if !ok {
		return fallback
	}
	return value
}

// only accepts an attribute at the one value that is supported.
func only[T comparable](c *Call, name string, supported T) {
	if value := attr(c, name, supported); value != supported {
		c.err = fmt.Errorf("attribute %q = %v is %w", name, value, ErrUnsupported)
	}
}

// scalar returns input i, which must be one constant float, or fallback.
func (c *Call) scalar(i int, fallback float32) float32 {
	v := c.optional(i)
	if v == nil {
		return fallback
	}
	if v.Const == nil || len(v.Const.Floats) != 1 {
		c.err = fmt.Errorf("input %q is not one constant number, which is %w", c.Node.Inputs[i], ErrUnsupported)
		return fallback
	}
	return v.Const.Floats[0]
}

// mismatch reports two shapes that do not go together.
func mismatch(what string, a []int, with string, b []int) error {
	return fmt.Errorf("%s of shape %s does not fit %s of shape %s", what, graph.FormatShape(a), with, graph.FormatShape(b))
}
