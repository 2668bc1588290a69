package op

func init() {
	register("Reciprocal", 1, 1, func(c *Call) (Result, error) { return same(c.apply("Div", nil, number(1), c.In[0])) })
}
