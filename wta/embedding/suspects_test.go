package embedding

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// clumps returns embeddings that scatter about an axis for each class, in classes of the given sizes, shuffled.
func clumps(scatter float64, sizes ...int) (x Matrix, classes []int) {
	random := rand.New(rand.NewPCG(1, 2))
	for class, size := range sizes {
		classes = append(classes, slices.Repeat([]int{class}, size)...)
	}
	random.Shuffle(len(classes), func(a, b int) { classes[a], classes[b] = classes[b], classes[a] })
	x = linalg.New(len(classes), 16)
	for i := range x.Data {
		x.Data[i] = float32(scatter * random.NormFloat64())
	}
	for i, class := range classes {
		x.Row(i)[class]++
	}
	x.Normalize()
	return x, classes
}

func TestOutputsWithoutOwnEqualSolvingAgain(t *testing.T) {
	x, labels := clumps(0.4, 10, 10, 5)
	got, err := Env{}.outputsWithoutOwn(x.Clone(), OneHot(labels, 3), 2)
	if err != nil {
		t.Fatal(err)
	}
	for i := range labels {
		others := OneHot(labels, 3)
		clear(others.Row(i))
		head, _ := Env{}.Solve(x, others, 2)
		for class, want := range (Env{}).Apply(head, x).Row(i) {
			if !(math.Abs(float64(got.Row(i)[class]-want)) < 1e-4) {
				t.Fatalf("row %d has %v for class %d, want %v", i, got.Row(i)[class], class, want)
			}
		}
	}
}

func TestSuspectsAreTheWrongLabels(t *testing.T) {
	x, truth := clumps(0.15, 60, 60, 60, 1)
	labels, wrong := slices.Clone(truth), []int{3, 50, 120}
	for _, row := range wrong {
		labels[row] = (truth[row] + 1) % 3
	}
	labels[0] = dataset.NoLabel
	suspects, err := Env{}.Suspects(x, labels, 4)
	if err != nil || len(suspects) != len(wrong) {
		t.Fatalf("got %v, %v; want the rows %v", suspects, err, wrong)
	}
	for _, s := range suspects {
		if !slices.Contains(wrong, s.Row) || s.Likelier != truth[s.Row] || s.Probability < suspects[0].Probability {
			t.Errorf("%+v is no wrong label, or is out of order", s)
		}
	}
}
