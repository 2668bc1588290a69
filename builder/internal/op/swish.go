package op

import "github.com/wtaonnx/wtaonnx/internal/kernel"

func init() {
	register("Swish", 1, 1, func(c *Call) (Result, error) {
		return c.activate(kernel.Swish(attr(c, "alpha", float32(1))))
	})
}
