package op

import "github.com/wtaonnx/wtaonnx/internal/kernel"

func init() {
	register("Sigmoid", 1, 1, func(c *Call) (Result, error) { return c.activate(kernel.Sigmoid()) })
}
