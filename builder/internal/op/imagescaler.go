package op

func init() {
	register("ImageScaler", 1, 1, func(c *Call) (Result, error) {
		shape, scale, bias := c.In[0].Shape, attr(c, "scale", float32(1)), attr(c, "bias", []float32{0})
		if len(shape) < 2 || len(bias) != 1 && len(bias) != shape[1] {
			return Result{}, mismatch("the bias", []int{len(bias)}, "the input", shape)
		}
		return newChannelAffine(c, 0, func(i int) (float32, float32) { return scale, bias[i%len(bias)] }), nil
	})
}
