package op

func init() {
	register("Neg", 1, 1, func(c *Call) (Result, error) { return same(c.affine(c.In[0], -1, 0)) })
}
