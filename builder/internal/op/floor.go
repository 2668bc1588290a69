package op

import "math"

func init() { register("Floor", 1, 1, scalarFunction{math.Floor, level}.prepare) }
