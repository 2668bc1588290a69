package op

func init() {
	register("Mul", 2, 2, func(c *Call) (Result, error) {
		if r, ok := withChannelConstant(c, func(v float32, _ bool) (scale, shift float32) { return v, 0 }); ok {
			return r, nil
		}
		return Result{}, mismatch("one input", c.In[0].Shape, "the other", c.In[1].Shape)
	})
}
