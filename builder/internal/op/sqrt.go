package op

import "math"

func init() {
	register("Sqrt", 1, 1, scalarFunction{math.Sqrt, func(x float64) float64 { return 0.5 / math.Sqrt(x) }}.prepare)
}
