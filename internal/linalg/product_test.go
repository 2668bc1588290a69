package linalg

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/wtaonnx/wtaonnx/internal/parallel"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func TestProductMatchesPlainLoops(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	random := rand.New(rand.NewPCG(1, 1))
	draw := func(rows, cols int) Factor {
		f := Factor{New(rows, cols), random.IntN(2) == 0}
		for i := range f.Data {
			f.Data[i] = float32(random.NormFloat64())
		}
		if f.transposed {
			f.Rows, f.Cols = cols, rows
		}
		return f
	}
	at := func(f Factor, i, j int) float64 {
		if f.transposed {
			i, j = j, i
		}
		return float64(f.Row(i)[j])
	}
	for round := range 60 {
		rows, depth := 1+random.IntN(150), 1+random.IntN(30)+round%10/8*blockDepth
		a := draw(rows, depth)
		b, cols := Factor{a.Matrix, !a.transposed}, rows
		if round%2 == 0 {
			cols = 1 + random.IntN(100)
			b = draw(depth, cols)
		}
		want := make([]float32, rows*cols)
		for i := range want {
			sum := 0.0
			for k := range depth {
				sum += at(a, i/cols, k) * at(b, k, i%cols)
			}
			want[i] = float32(sum)
		}
		if err := testenv.Close(Product(parallel.New(1+round%3), a, b).Data, want, 1e-5); err != nil {
			t.Errorf("round %d, %d×%d×%d: %v", round, rows, depth, cols, err)
		}
	}
}
