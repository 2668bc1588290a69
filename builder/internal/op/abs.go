package op

import "github.com/wtaonnx/wtaonnx/internal/kernel"

func init() {
	register("Abs", 1, 1, func(c *Call) (Result, error) { return c.activate(kernel.Leaky(-1)) })
}
