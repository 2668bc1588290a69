package op

import "math"

func init() {
	register("Erf", 1, 1,
		scalarFunction{math.Erf, func(x float64) float64 { return 2 / math.SqrtPi * math.Exp(-x*x) }}.prepare)
}
