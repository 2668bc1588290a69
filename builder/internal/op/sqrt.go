package op

import "github.com/wtaonnx/wtaonnx/internal/kernel"

func init() {
	register("Sqrt", 1, 1, func(c *Call) (Result, error) { return c.activate(kernel.Root()) })
}
