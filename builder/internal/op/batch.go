package op

import "slices"

// mixSamples notes that the node does not keep the samples apart.
func (c *Call) mixSamples() {
	if c.Batch != c.Written {
		c.fail("it does not keep the samples apart along the first axis")
	}
}

// written returns the shape that v has at the batch size of the graph.
func (c *Call) written(v *Value) []int {
	shape := slices.Clone(v.Shape)
	if v.Batched && c.Batch != c.Written {
		shape[0] = shape[0] / c.Batch * c.Written
	}
	return shape
}

// batched is the reverse of written, for a shape computed from the first input.
func (c *Call) batched(shape []int) []int {
	if !c.In[0].Batched || c.Batch == c.Written {
		return shape
	}
	if len(shape) == 0 || shape[0]%c.Written != 0 {
		c.mixSamples()
		return shape
	}
	return slices.Concat([]int{shape[0] / c.Written * c.Batch}, shape[1:])
}

// reshaped gives the first input a new shape, stated for the graph's batch size.
func (c *Call) reshaped(shape []int) (Result, error) {
	c.want(0, Plain)
	return Result{Shape: c.batched(shape)}, nil
}
