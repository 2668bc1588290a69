package experiment

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestCompareResumesAndFindsEqualRecipesEqual(t *testing.T) {
	s := CompareSettings{Settings: small(t), Seeds: 2, Rules: []string{"whitened"}, Budgets: []int{12, 30}}
	s.Steps = new(20)
	if _, err := Compare(stoppingAfter(t, 150, &s.Observer), s); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	_, err := Compare(t.Context(), CompareSettings{Settings: Settings{Samples: s.Samples, Run: s.Run, Resume: true}, Seeds: 3})
	wantError(t, err, "cannot set seeds")
	resumed := must(Compare(t.Context(), CompareSettings{Settings: Settings{Samples: s.Samples, Run: s.Run, Resume: true}}))
	if len(resumed.Trials) != 2 || resumed.Trials[0].Labels != 12 || resumed.Trials[1].Conditions[1].Rule != "whitened" ||
		!strings.Contains(read(s.Run, ReportFile), "30 labels, rule whitened: ") || !strings.Contains(read(s.Run, "trial2-trajectories.svg"), "whitened") {
		t.Fatalf("got %+v", resumed)
	}

	s.Run, s.Rules, s.Budgets, s.Observer = t.TempDir(), []string{"none"}, []int{30}, Observer{}
	equal := must(Compare(t.Context(), s)).Trials[0].Conditions
	if equal[1].Verdict != CannotTell || !slices.Equal(equal[0].Errors, resumed.Trials[1].Conditions[0].Errors) || equal[1].runs[0].Settings.Seed != 2 {
		t.Errorf("got %+v", equal)
	}
}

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
	h := History{PretrainSeconds: 10, Metrics: []Metric{{Test: &Measure{Error: 1}}, {Step: 50, Seconds: 1}, {Step: 100, Seconds: 2, Test: &Measure{Error: 0.5}}}}
	if got, ok := h.effort(0.75); !ok || got != (Effort{50, 11}) {
		t.Errorf("got %v", got)
	}
	if _, ok := h.effort(0.4); ok {
		t.Error("it reached an error that it never had")
	}
}

func TestOnlyThePapersRecipesGetItsFigures(t *testing.T) {
	for want, choices := range map[float64]Choices{
		0.011: {Preset: "paper"}, 0.010: {Preset: "paper-100", Rule: noRule}, 0: {Arch: "paper", Rule: noRule, Steps: new(5000)},
	} {
		recipe := must(choices.resolve(problem{shape: []int{1, 28, 28}, classes: 10, labelled: 60_000}))
		if got := published(Plan{Recipe: recipe, Train: 60_000, Test: 10_000}); got != want {
			t.Errorf("%+v: got %v, want %v", choices, got, want)
		}
	}
}
