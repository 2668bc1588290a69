package op

import (
	"errors"
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

func init() { register("Div", 2, 2, prepareDiv).integersFrom(0).joining() }

var division = arithmetic{
	integers: func(a, b int64) int64 { return a / b },
	forward:  kernel.Div,
	backward: func(input int, b block) {
		kernel.Div(b.Size, b.scratch, b.outGrad, b.in[1])
		if input == 1 {
			kernel.Mul(b.Size, b.scratch, b.scratch, b.out)
		}
		b.outGrad = b.scratch
		subtraction.backward(input, b)
	},
}

func prepareDiv(c *Call) (Result, error) {
	if divisor := c.In[1].Const; divisor != nil {
		if slices.Contains(divisor.Ints, 0) {
			return Result{}, errors.New("it divides integers by zero")
		}
		if r, ok := withChannelConstant(c, func(v float32, _ bool) (scale, shift float32) { return 1 / v, 0 }); ok {
			return r, nil
		}
	}
	return division.prepare(c)
}
