package testenv

import (
	"fmt"
	"math"
)

// Close returns an error unless got and want differ nowhere by more than
// tolerance times the largest magnitude in want. NaN is close to nothing.
func Close(got, want []float32, tolerance float64) error {
	if len(got) != len(want) {
		return fmt.Errorf("got %d values, want %d", len(got), len(want))
	}
	scale := 0.0
	for _, w := range want {
		scale = max(scale, math.Abs(float64(w)))
	}
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= tolerance*scale) {
			return fmt.Errorf("value %d of %d is %g, want %g (largest %g)", i, len(want), got[i], want[i], scale)
		}
	}
	return nil
}
