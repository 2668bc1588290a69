package op

func init() {
	register("Mish", 1, 1, func(c *Call) (Result, error) {
		return same(c.apply("Mul", nil, c.In[0], c.apply("Tanh", nil, c.apply("Softplus", nil, c.In[0]))))
	})
}
