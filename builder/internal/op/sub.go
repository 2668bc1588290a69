package op

import "github.com/wtaonnx/wtaonnx/internal/kernel"

func init() { register("Sub", 2, 2, prepareSub).integersFrom(0).joining() }

var subtraction = arithmetic{
	integers: func(a, b int64) int64 { return a - b },
	forward:  kernel.Sub,
	backward: func(input int, b block) {
		if input == 0 {
			kernel.Accumulate(b.Size, b.grad, b.outGrad)
		} else {
			kernel.Sub(b.Size, b.grad, b.grad, b.outGrad)
		}
	},
}

func prepareSub(c *Call) (Result, error) {
	r, ok := withChannelConstant(c, func(v float32, first bool) (scale, shift float32) {
		if first {
			return -1, v
		}
		return 1, -v
	})
	if ok {
		return r, nil
	}
	return subtraction.prepare(c)
}
