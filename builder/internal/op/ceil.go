package op

import "math"

func init() { register("Ceil", 1, 1, scalarFunction{math.Ceil, level}.prepare) }
