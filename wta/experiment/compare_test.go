package experiment

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/compare"
	"github.com/wtaonnx/wtaonnx/wta/internal/fixture"
)

func TestCompareResumesAndFindsEqualRecipesEqual(t *testing.T) {
	s := CompareSettings{Settings: small(t), Seeds: 2, Rules: []string{"whitened"}, Budgets: []int{12, 30}}
	s.Steps = new(20)
	if _, err := Compare(stoppingAfter(t, 150, &s.Observer), s); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	_, err := Compare(t.Context(), CompareSettings{Samples: s.Samples, Run: s.Run, Resume: true,
		Seeds: 3})
	wantError(t, err, "cannot set seeds")
	resumed := must(Compare(t.Context(),
		CompareSettings{Samples: s.Samples, Run: s.Run, Resume: true}))
	if len(resumed.Trials) != 2 || resumed.Trials[0].Labels != 12 ||
		resumed.Trials[1].Conditions[1].Rule != "whitened" ||
		!strings.Contains(read(s.Run, ReportFile), "30 labels, rule whitened: ") ||
		!strings.Contains(read(s.Run, "trial2-trajectories.svg"), "whitened") {
		t.Fatalf("got %+v", resumed)
	}

	s.Run, s.Rules, s.Budgets, s.Observer = t.TempDir(), []string{"none"}, []int{30}, Observer{}
	equal := must(Compare(t.Context(), s)).Trials[0].Conditions
	if equal[1].Verdict != compare.CannotTell ||
		!slices.Equal(equal[0].Errors, resumed.Trials[1].Conditions[0].Errors) ||
		must(Open(filepath.Join(s.Run, "labels30-none-seed2"))).Result.Error != equal[1].Errors[0] {
		t.Errorf("got %+v", equal)
	}
}

func TestCompareCrossValidatesFewLabels(t *testing.T) {
	data := dataset.Data{Train: fixture.Strokes(12, 1, fixture.InTurn)}
	s := CompareSettings{Samples: &data, Run: t.TempDir(), Seeds: 2}
	s.Steps = new(0)
	c := must(Compare(t.Context(), s))
	if headings := c.Table()[0]; !c.Trials[0].CrossValidated || headings[2] != "cross-validated error" ||
		slices.Contains(headings, "target") {
		t.Errorf("got %q", c.Table())
	}
	s.Run, s.Arch = t.TempDir(), "dense8,relu"
	_, err := Compare(t.Context(), s)
	wantError(t, err, "no classifier")
}
