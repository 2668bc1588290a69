package op

func init() {
	register("Identity", 1, 1, func(c *Call) (Result, error) { return same(c.In[0]) }).integersFrom(0)
}
