package op

import "math"

func init() {
	register("Gelu", 1, 1, func(c *Call) (Result, error) {
		x := c.In[0]
		if attr(c, "approximate", "none") == "tanh" {
			const root = math.Sqrt2 / math.SqrtPi
			cubic := c.apply("Mul", nil, x, c.affine(c.apply("Mul", nil, x, x), 2*root*0.044715, 2*root))
			return same(c.apply("Mul", nil, x, c.apply("Sigmoid", nil, cubic)))
		}
		only(c, "approximate", "none")
		return same(c.apply("Mul", nil, x, c.affine(c.apply("Erf", nil, c.affine(x, 1/math.Sqrt2, 0)), 0.5, 0.5)))
	})
}
