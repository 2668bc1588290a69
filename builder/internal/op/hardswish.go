package op

import "github.com/wtaonnx/wtaonnx/internal/kernel"

var hardSwishGate = hardSigmoid{alpha: 1.0 / 6, beta: 0.5}

func init() {
	register("HardSwish", 1, 1, func(c *Call) (Result, error) {
		return c.activate(kernel.HardSwish(hardSwishGate.alpha, hardSwishGate.beta))
	})
}
