package op

import "github.com/wtaonnx/wtaonnx/internal/kernel"

func init() {
	register("Clip", 1, 3, func(c *Call) (Result, error) {
		return c.like(0, &clamp{c.Env, kernel.Range{
			Low:  c.scalar(1, attr(c, "min", kernel.Unbounded.Low)),
			High: c.scalar(2, attr(c, "max", kernel.Unbounded.High)),
		}}), nil
	}).limits("constant bounds")
}
