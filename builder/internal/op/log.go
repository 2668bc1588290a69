package op

import "math"

func init() {
	register("Log", 1, 1, scalarFunction{math.Log, func(x float64) float64 { return 1 / x }}.prepare)
}
