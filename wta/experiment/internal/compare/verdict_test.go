package compare

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

func TestVerdicts(t *testing.T) {
	control := []float64{0.30, 0.40, 0.35}
	// The changes are -0.10, -0.12 and -0.08, and Student's t for 2 degrees is 4.303.
	if change, verdict := judge([]float64{0.20, 0.28, 0.27}, control, 10_000, 1); verdict != Helps ||
		math.Abs(change.Mean+0.1) > 1e-9 || math.Abs(change.Margin-4.303*0.02/math.Sqrt(3)) > 1e-4 {
		t.Errorf("got %v, %+v", verdict, change)
	}
	for samples, want := range map[int]Verdict{20: CannotTell, 10_000: Harms} {
		if _, got := judge([]float64{0.35, 0.45, 0.40}, control, samples, 1); got != want {
			t.Errorf("five points more on %d samples: %v", samples, got)
		}
	}
}

func TestChanceSeldomGetsAVerdict(t *testing.T) {
	const trials, comparisons = 2000, 3
	random, alarms := rand.New(rand.NewPCG(1, 1)), 0
	for range trials * comparisons {
		noise := make([]float64, 10)
		for i := range noise {
			noise[i] = 0.2 + 0.02*random.NormFloat64()
		}
		if _, verdict := judge(noise[:5], noise[5:], 10_000, comparisons); verdict != CannotTell {
			alarms++
		}
	}
	if share := float64(alarms) / trials; share < 0.03 || share > 0.065 {
		t.Errorf("%v of the comparisons of equals got a verdict, want about 0.05", share)
	}
}

func TestEffortCountsPretraining(t *testing.T) {
	h := recipe.History{PretrainSeconds: 10, Metrics: []recipe.Metric{{Test: &recipe.Measure{Error: 1}},
		{Step: 50, Seconds: 1}, {Step: 100, Seconds: 2, Test: &recipe.Measure{Error: 0.5}}}}
	if got, ok := effort(&h, 0.75); !ok || got != (Effort{50, 11}) {
		t.Errorf("got %v", got)
	}
	if _, ok := effort(&h, 0.4); ok {
		t.Error("it reached an error that it never had")
	}
}

func TestOnlyThePapersRecipesOnMNISTGetItsFigures(t *testing.T) {
	paper, _ := recipe.Preset("paper")
	run := Run{Recipe: paper, Labels: 60_000, Test: 10_000, TestFingerprint: mnistTest}
	otherData, otherSteps := run, run
	otherData.TestFingerprint, otherSteps.Recipe.Finetune.Steps = "0", 10
	if run.published() != 0.011 || otherData.published() != 0 || otherSteps.published() != 0 {
		t.Errorf("got %v, %v and %v", run.published(), otherData.published(), otherSteps.published())
	}
	data, err := dataset.Open(t.Context(), testenv.Shared(t, "data", "mnist"), dataset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if test, _ := data.Test.Identify(t.Context(), 0); dataset.Fingerprint(test.WithoutLabels()) != mnistTest {
		t.Error("the fingerprint is not MNIST's")
	}
}
