package op

func init() {
	register("Mean", 1, many, func(c *Call) (Result, error) {
		return same(c.affine(c.apply("Sum", nil, c.In...), 1/float32(len(c.In)), 0))
	}).joining()
}
