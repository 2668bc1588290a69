package dataset

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// numbered returns a set whose sample i has the value i, with at least two classes.
func numbered(t *rapid.T) *Set {
	labels := append(rapid.SliceOfN(rapid.IntRange(NoLabel, 3), 0, 60).Draw(t, "labels"), 0, 1)
	source := &Floats{Size: 1}
	for i := range labels {
		source.Values = append(source.Values, float32(i))
	}
	return New(source, []int{1, 1}, labels, []string{"a", "b", "c", "d"})
}

func positionsOf(s *Set) (positions []int) {
	for i := range s.Len() {
		positions = append(positions, int(s.samples[i].index))
	}
	return positions
}

func checkPartition(t *rapid.T, whole, a, b *Set) {
	both := slices.Concat(positionsOf(a), positionsOf(b))
	if slices.Sort(both); !slices.Equal(both, positionsOf(whole)) || !slices.IsSorted(positionsOf(a)) ||
		!slices.IsSorted(positionsOf(b)) {
		t.Fatalf("the parts are %v and %v", positionsOf(a), positionsOf(b))
	}
}

func TestDraw(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, seed := numbered(t), rapid.Uint64().Draw(t, "seed")
		sizes, present, total := s.ClassCounts(), 0, 0
		for _, size := range sizes {
			present, total = present+min(size, 1), total+size
		}
		n := rapid.IntRange(0, total+1).Draw(t, "n")
		labelled, rest, err := s.Draw(n, seed)
		if possible := n >= present && n <= total; possible != (err == nil) {
			t.Fatalf("drawing %d of %v: %v", n, sizes, err)
		} else if !possible {
			return
		}
		checkPartition(t, s, labelled, rest)
		counts := labelled.ClassCounts()
		for class, count := range counts {
			if labelled.Len() != n || count < min(sizes[class], slices.Max(counts)-1) {
				t.Fatalf("drew %v of %v", counts, sizes)
			}
		}
		if rest != nil && slices.Max(rest.ClassCounts()) > 0 {
			t.Fatal("the rest has labels")
		}
		larger, _, _ := s.Draw(min(n+3, total), seed)
		for _, position := range positionsOf(labelled) {
			if !slices.Contains(positionsOf(larger), position) {
				t.Fatalf("a larger draw lacks %d", position)
			}
		}
	})
}

func TestSplitIsStratified(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, fraction := numbered(t), rapid.Float64Range(0.01, 1).Draw(t, "fraction")
		kept, held := s.Split(fraction, rapid.Uint64().Draw(t, "seed"))
		checkPartition(t, s, kept, held)
		for class, size := range s.ClassCounts() {
			left := kept.ClassCounts()[class]
			if size > 0 && left == 0 || size > 1 && left == size ||
				math.Abs(float64(size-left)-fraction*float64(size)) > 1 {
				t.Fatalf("kept %d of %d", left, size)
			}
		}
	})
}

func TestSeedsDecideDrawsAndSplits(t *testing.T) {
	s := New(&Floats{make([]float32, 100), 1}, []int{1, 1}, slices.Repeat([]int{0, 1}, 50), []string{"a", "b"})
	for name, choose := range map[string]func(seed uint64) *Set{
		"Draw":  func(seed uint64) *Set { drawn, _, _ := s.Draw(20, seed); return drawn },
		"Split": func(seed uint64) *Set { _, held := s.Split(0.2, seed); return held },
	} {
		if first := positionsOf(choose(1)); !slices.Equal(first, positionsOf(choose(1))) ||
			slices.Equal(first, positionsOf(choose(2))) {
			t.Errorf("%s does not follow its seed", name)
		}
	}
}
