package op

import "math"

func init() { register("Exp", 1, 1, scalarFunction{math.Exp, math.Exp}.prepare) }
