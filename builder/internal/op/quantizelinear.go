package op

import (
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// Between these two operators, the integers are held as floats.
func init() {
	register("QuantizeLinear", 2, 3, prepareQuantize).integersFrom(2).limits("to 8 or 16 bits; no training")
	register("DequantizeLinear", 2, 3, prepareDequantize).integersFrom(0).limits("no blocks")
}

// levels gives the lowest and highest value of each type.
var levels = map[string][2]float32{"UINT8": {0, 255}, "INT8": {-128, 127}, "UINT16": {0, 65535},
	"INT16": {-32768, 32767}}

func prepareQuantize(c *Call) (Result, error) {
	attr(c, "saturate", 1) // concerns only the 8-bit floats
	elements := "UINT8"
	if zero := c.optional(2); zero != nil && zero.Const != nil {
		elements = zero.Const.IntType
	}
	bounds, known := levels[elements]
	if !known || c.In[0].NeedsGrad {
		return Result{}, fmt.Errorf("training through it, or a type of other than 8 or 16 bits, is %w", ErrUnsupported)
	}
	scale, zero := c.grid()
	steps := c.apply("Round", nil, c.apply("Div", nil, c.In[0], scale))
	return same(c.apply("Clip", nil, c.apply("Add", nil, steps, zero), number(bounds[0]), number(bounds[1])))
}

func prepareDequantize(c *Call) (Result, error) {
	scale, zero := c.grid()
	return same(c.apply("Mul", nil, c.apply("Sub", nil, c.floats(c.In[0]), zero), scale))
}

// grid returns a node's scale and zero point, in a shape that broadcasts along its axis.
func (c *Call) grid() (scale, zero *Value) {
	only(c, "block_size", 0)
	axis, rank := attr(c, "axis", 1), len(c.In[0].Shape)
	along := func(v *Value) *Value {
		var shape []int
		if size := graph.Size(v.Shape); size > 1 {
			shape = append([]int{size}, ones(rank-1-c.axes(rank, axis)[0])...)
		}
		return c.reshape(c.floats(v), shape)
	}
	if c.optional(2) == nil {
		return along(c.In[1]), number(0)
	}
	return along(c.In[1]), along(c.In[2])
}

func (c *Call) floats(v *Value) *Value { return c.apply("Cast", graph.Attrs{"to": typeFloat}, v) }
