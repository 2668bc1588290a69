package op

func init() {
	register("LayerNormalization", 2, 3, func(c *Call) (Result, error) {
		only(c, "stash_type", typeFloat)
		standard, mean, inverseDeviation := c.standardise(c.axes(len(c.In[0].Shape), attr(c, "axis", -1))[0])
		out := c.apply("Mul", nil, standard, c.In[1])
		if bias := c.optional(2); bias != nil {
			out = c.apply("Add", nil, out, bias)
		}
		return Result{Values: []*Value{out, mean, inverseDeviation}}, nil
	})
}
