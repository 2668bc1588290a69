package op

func init() {
	lesser := extreme(func(a, b float32) float32 { return min(a, b) }, func(a, b int64) int64 { return min(a, b) })
	register("Min", 1, many, chain("Min", lesser.prepare)).integersFrom(0).joining()
}
