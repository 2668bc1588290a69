package export

import "math"

// compare returns the largest difference between two results, and the largest
// magnitude in the second. The difference is infinite if their lengths differ,
// and NaN if either holds one.
func compare(got, want []float32) (difference, scale float64) {
	if len(got) != len(want) {
		return math.Inf(1), 0
	}
	for i := range want {
		difference = max(difference, math.Abs(float64(got[i])-float64(want[i])))
		scale = max(scale, math.Abs(float64(want[i])))
	}
	return difference, scale
}
