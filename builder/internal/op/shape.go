package op

func init() {
	register("Shape", 1, 1, func(c *Call) (Result, error) {
		shape := c.written(c.In[0])
		start, end := clampIndex(attr(c, "start", 0), len(shape), 0, len(shape)),
			clampIndex(attr(c, "end", len(shape)), len(shape), 0, len(shape))
		return same(integers(shape[start:max(start, end)]...))
	}).integersFrom(0)
}

// clampIndex counts a negative index from the end of n, and keeps it in low..high.
func clampIndex(index, n, low, high int) int {
	if index < 0 {
		index += n
	}
	return min(max(index, low), high)
}
