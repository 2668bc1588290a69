package op

func init() {
	greater := extreme(func(a, b float32) float32 { return max(a, b) }, func(a, b int64) int64 { return max(a, b) })
	register("Max", 1, many, chain("Max", greater.prepare)).integersFrom(0).joining()
}

// extreme is the arithmetic that picks one of two values. Equals share the gradient.
func extreme(floats func(a, b float32) float32, integers func(a, b int64) int64) arithmetic {
	f := pairwise(floats, func(a, b, out float32) [2]float32 {
		switch a {
		case b:
			return [2]float32{0.5, 0.5}
		case out:
			return [2]float32{1, 0}
		}
		return [2]float32{0, 1}
	})
	f.integers = integers
	return f
}
