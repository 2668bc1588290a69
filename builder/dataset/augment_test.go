package dataset

import (
	"fmt"
	"math"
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

func TestTurnsAndMirrorsOnlyReorderThePixels(t *testing.T) {
	for shape, views := range map[[3]int]int{{3, 5, 5}: 8, {2, 4, 7}: 4} {
		random, seen := rand.New(rand.NewPCG(1, 1)), map[string]bool{}
		src, dst := make([]float32, shape[0]*shape[1]*shape[2]), make([]float32, shape[0]*shape[1]*shape[2])
		for i := range src {
			src[i] = float32(i) / 7
		}
		for range 100 {
			Augment{Turn: true, Flip: true}.Apply(dst, src, shape[:], random)
			if seen[fmt.Sprint(dst)] = true; !slices.Equal(slices.Sorted(slices.Values(dst)), src) {
				t.Fatalf("shape %v became %v", shape, dst)
			}
		}
		if len(seen) != views {
			t.Errorf("shape %v has %d views, not %d", shape, len(seen), views)
		}
	}
}

func TestTintAndGainKeepGreyPixelsGrey(t *testing.T) {
	random, src, dst := rand.New(rand.NewPCG(1, 1)), []float32{0.2, 0.2, 0.2, 0.7, 0.7, 0.7}, make([]float32, 6)
	for range 100 {
		Augment{Tint: 0.2, Gain: 0.5}.Apply(dst, src, []int{3, 1, 2}, random)
		contrast := float64(dst[3]-dst[0]) / 0.5
		if math.Abs(float64(dst[0]-dst[2])) > 1e-6 || contrast < 0.8*math.Exp(-0.5) || contrast > 1.2*math.Exp(0.5) {
			t.Fatalf("got %v", dst)
		}
	}
}

func BenchmarkAugment(b *testing.B) {
	random, src, dst := rand.New(rand.NewPCG(1, 1)), make([]float32, 3*64*64), make([]float32, 3*64*64)
	for name, a := range map[string]Augment{"whole pixels": {Shift: 0.1, Turn: true},
		"all": {Shift: 0.1, Rotate: 10, Stretch: 0.1, Warp: 0.03, Tint: 0.2, Erase: 0.3}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				a.Apply(dst, src, []int{3, 64, 64}, random)
			}
		})
	}
}
