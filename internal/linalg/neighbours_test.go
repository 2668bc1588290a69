package linalg

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

func randomMatrix(rows, cols int, seed uint64) Matrix {
	m, random := New(rows, cols), rand.New(rand.NewPCG(seed, 0))
	for i := range m.Data {
		m.Data[i] = float32(random.NormFloat64())
	}
	return m
}

func TestNearestAgainstSorting(t *testing.T) {
	const k = 5
	for points, leastShare := range map[int]float64{3: 1, 2500: 1, 2 * exactSearch: 0.9} {
		queries, all := randomMatrix(50, 5, 1), randomMatrix(points, 5, 2)
		found, err := Nearest(t.Context(), parallel.New(2), queries, all, k)
		right := 0
		for q, list := range found {
			distances := make([]float32, points)
			for i := range all.Data {
				d := all.Data[i] - queries.Row(q)[i%all.Cols]
				distances[i/all.Cols] += d * d
			}
			farthest := slices.Sorted(slices.Values(distances))[min(k, points)-1]
			for _, n := range list {
				if d := distances[n.Row]; d <= farthest && max(d-n.Distance, n.Distance-d) < 1e-4 {
					right++
				}
			}
		}
		if want := queries.Rows * min(k, points); err != nil || float64(right) < leastShare*float64(want) {
			t.Errorf("among %d points, %d of %d are right (%v)", points, right, want, err)
		}
	}
}
