package experiment

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got the error %v, want one with %q", err, words)
	}
}

const side = 12

// strokes returns noisy images of a level, an upright or a slanting line, and
// labels them by the function of their position.
func strokes(n int, seed uint64, label func(i int) int) *dataset.Set {
	random := rand.New(rand.NewPCG(seed, 0))
	values, labels := make([]float32, n*side*side), make([]int, n)
	for i := range labels {
		labels[i] = label(i)
		at := 3 + random.IntN(side-6)
		for p := range side * side {
			y, x := p/side, p%side
			if values[i*side*side+p] = 0.3 * random.Float32(); []int{y, x, x - y + side/2}[labels[i]] == at {
				values[i*side*side+p] += 0.7
			}
		}
	}
	return dataset.New(&dataset.Floats{Values: values, Size: side * side}, []int{1, side, side}, labels, []string{"level", "upright", "slanting"})
}

func inTurn(i int) int { return i % 3 }

// small returns the settings of a quick run that uses every part of the recipe.
func small(t *testing.T) Settings {
	return Settings{Samples: &dataset.Data{Train: strokes(300, 1, inTurn), Test: strokes(90, 2, inTurn)}, Labels: 60, Threads: 2,
		Run: filepath.Join(t.TempDir(), "run"),
		Choices: Choices{Arch: "conv8k3,maxpool2,bn,relu,conv8k3,bn,relu,dropout0.1", Layers: "all", Steps: new(80), Batch: 8,
			SelfTraining: new(8), Validation: new(0.25), Rate: 0.02}}
}

func read(dir, file string) string { return string(must(os.ReadFile(filepath.Join(dir, file)))) }
