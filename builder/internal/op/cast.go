package op

import (
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func init() {
	register("Cast", 1, 1, prepareCast).integersFrom(0).limits(
		"only constants become integers; float16 and float64 are computed as float32")
}

// ONNX's numbers for its element types.
const (
	typeFloat, typeFloat16, typeDouble = 1, 10, 11
	typeBool                           = 9
)

// narrowings wraps a number into each integer type.
var narrowings = map[int]func(int64) int64{
	2: narrow[uint8], 3: narrow[int8], 4: narrow[uint16], 5: narrow[int16], 6: narrow[int32], 7: narrow[int64],
	12:       narrow[uint32],
	typeBool: func(v int64) int64 { return truth(v != 0) },
}

func narrow[T uint8 | int8 | uint16 | int16 | uint32 | int32 | int64](v int64) int64 {
	return int64(T(v))
}

func prepareCast(c *Call) (Result, error) {
	attr(c, "saturate", 1)      // both concern only
	attr(c, "round_mode", "up") // the 8-bit floats
	x, to := c.In[0], attr(c, "to", 0)
	switch floating := to == typeFloat || to == typeFloat16 || to == typeDouble; {
	case floating && x.isInteger():
		return same(Constant(&graph.Tensor{Shape: x.Shape, Floats: convert[float32](x.Const.Ints)}))
	case floating:
		return same(x)
	case narrowings[to] == nil || x.Const == nil:
		return Result{}, fmt.Errorf("attribute \"to\" = %d is %w for this input", to, ErrUnsupported)
	}
	return fill(x.Shape, func(position []int) int64 {
		if x.isInteger() {
			return narrowings[to](x.integerAt(position))
		}
		v := x.Const.Floats[offsetAt(x.Shape, position)]
		if to == typeBool {
			return truth(v != 0)
		}
		return narrowings[to](int64(v))
	})
}
