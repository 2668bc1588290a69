package dataset

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// dot returns a dark 2×9×11 image with one lit pixel.
func dot(y, x int) []float32 {
	image := make([]float32, 9*11*2)
	image[(y*11+x)*2], image[(y*11+x)*2+1] = 1, 0.5
	return image
}

func TestShiftsMoveWholePixelsAndNeverMirror(t *testing.T) {
	for name, c := range map[string]struct {
		augment Augment
		want    [][2]int
	}{
		"nothing": {Augment{}, [][2]int{{4, 2}}},
		"flip":    {Augment{Flip: true}, [][2]int{{4, 2}, {4, 8}}},
		"shift": {Augment{Shift: 0.12}, [][2]int{{3, 1}, {3, 2}, {3, 3}, {4, 1}, {4, 2}, {4, 3}, {5, 1}, {5, 2},
			{5, 3}}},
	} {
		random, seen, got := rand.New(rand.NewPCG(1, 1)), map[int]bool{}, make([]float32, 9*11*2)
		for range 200 {
			c.augment.Apply(got, dot(4, 2), []int{2, 9, 11}, random)
			seen[slices.IndexFunc(c.want, func(at [2]int) bool { return slices.Equal(got, dot(at[0], at[1])) })] = true
		}
		if seen[-1] || len(seen) != len(c.want) {
			t.Errorf("%s gave the outcomes %v of %d", name, seen, len(c.want))
		}
	}
}

func TestWarpsStayWithinTheSamplesRange(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 200 {
		shape := []int{1 + random.IntN(3), 1 + random.IntN(9), 1 + random.IntN(9)}[:2+random.IntN(2)]
		src := make([]float32, (&Set{Shape: shape}).SampleSize())
		for i := range src {
			src[i] = 5 + random.Float32()
		}
		dst := make([]float32, len(src))
		Augment{Shift: 0.5, Rotate: 90, Stretch: 0.5, Warp: 0.3, Erase: 1}.Apply(dst, src, shape, random)
		if slices.Min(dst) < 5 || slices.Max(dst) > 6 {
			t.Fatalf("shape %v: values from %v to %v", shape, slices.Min(dst), slices.Max(dst))
		}
	}
}

func TestOrderVisitsEverySampleInEachPassFromAnyPlace(t *testing.T) {
	all := NewOrder(10, 3).Batch(0, 30)
	for pass := range slices.Chunk(slices.Clone(all), 10) {
		if slices.Sort(pass); !slices.Equal(pass, []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}) {
			t.Errorf("a pass holds %v", pass)
		}
	}
	if got := NewOrder(10, 3).Batch(2, 7); !slices.Equal(got, all[14:21]) || slices.Equal(all[:10], all[10:20]) {
		t.Errorf("batch 2 is %v of %v", got, all)
	}
}
