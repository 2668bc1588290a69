package op

func init() {
	register("Tanh", 1, 1, func(c *Call) (Result, error) {
		return same(c.affine(c.apply("Sigmoid", nil, c.affine(c.In[0], 2, 0)), 2, -1))
	})
}
