package op

import "math"

func init() {
	register("Softplus", 1, 1, scalarFunction{
		func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) },
		func(x float64) float64 { return 1 / (1 + math.Exp(-x)) },
	}.prepare)
}
