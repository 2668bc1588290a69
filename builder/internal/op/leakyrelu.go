package op

import "github.com/wtaonnx/wtaonnx/internal/kernel"

func init() {
	register("LeakyRelu", 1, 1, func(c *Call) (Result, error) {
		return c.activate(kernel.Leaky(attr(c, "alpha", float32(0.01))))
	})
}
