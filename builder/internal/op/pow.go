package op

import (
	"math"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func init() {
	pow := func(a, b float32) float32 { return float32(math.Pow(float64(a), float64(b))) }
	power := pairwise(pow, func(a, b, out float32) [2]float32 {
		return [2]float32{b * pow(a, b-1), out * float32(math.Log(float64(a)))}
	})
	register("Pow", 2, 2, func(c *Call) (Result, error) {
		base, exponent := c.In[0], c.In[1]
		if exponent.isInteger() {
			return same(c.apply("Pow", nil, base, c.apply("Cast", graph.Attrs{"to": typeFloat}, exponent)))
		}
		if exponent.Const != nil && len(exponent.Shape) == 0 && exponent.Const.Floats[0] == 2 {
			return same(c.apply("Mul", nil, base, base))
		}
		return power.prepare(c)
	}).integersFrom(1).joining()
}
