package op

func init() {
	register("HardSigmoid", 1, 1, func(c *Call) (Result, error) {
		h := hardSigmoidOf(c)
		return same(c.apply("Clip", nil, c.affine(c.In[0], h.alpha, h.beta), number(0), number(1)))
	})
}

type hardSigmoid struct{ alpha, beta float32 }

func hardSigmoidOf(c *Call) hardSigmoid {
	return hardSigmoid{attr(c, "alpha", float32(0.2)), attr(c, "beta", float32(0.5))}
}
