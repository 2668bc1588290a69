package op

func init() {
	register("PRelu", 2, 2, func(c *Call) (Result, error) {
		positive := c.apply("Relu", nil, c.In[0])
		negative := c.apply("Sub", nil, c.In[0], positive)
		return same(c.apply("Add", nil, positive, c.apply("Mul", nil, negative, c.In[1])))
	}).joining()
}
