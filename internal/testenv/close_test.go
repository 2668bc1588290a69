package testenv

import (
	"math"
	"testing"
)

func TestCloseTellsWrongFromRight(t *testing.T) {
	want := []float32{1e-6, -2e-6}
	if err := Close([]float32{1.00001e-6, -2e-6}, want, 1e-4); err != nil {
		t.Error(err)
	}
	for _, wrong := range [][]float32{{0, 0}, {1e-6, 2e-6}, {1e-6}, {float32(math.NaN()), -2e-6}} {
		if Close(wrong, want, 1e-4) == nil {
			t.Errorf("%v passed for %v", wrong, want)
		}
	}
}
