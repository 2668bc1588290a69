package op

import "math"

func init() {
	register("Elu", 1, 1, func(c *Call) (Result, error) {
		alpha := float64(attr(c, "alpha", float32(1)))
		return c.activate(scalarFunction{
			func(x float64) float64 { return max(x, 0) + alpha*math.Expm1(min(x, 0)) },
			func(x float64) float64 {
				if x > 0 {
					return 1
				}
				return alpha * math.Exp(x)
			},
		})
	})
}
