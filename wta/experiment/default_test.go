package experiment

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
	"github.com/wtaonnx/wtaonnx/wta/internal/fixture"
)

// usual returns the settings of a short run of the default recipe, on few labels and no test set.
func usual(t *testing.T) Settings {
	return Settings{Samples: &dataset.Data{Train: fixture.Strokes(30, 1, fixture.InTurn),
		Unlabeled: fixture.Strokes(200, 2, fixture.InTurn).WithoutLabels()},
		Threads: 1, Run: filepath.Join(t.TempDir(), "run"), Steps: new(30)}
}

func wantAccurate(t *testing.T, run string) {
	t.Helper()
	m, test := must(export.ReadFile(filepath.Join(run, bestFile))), fixture.Strokes(300, 3, fixture.InTurn)
	if e := must(train.Evaluate(t.Context(), m, test, builder.RunOptions{})); e.Error > 0.03 {
		t.Errorf("the error is %v", e.Error)
	}
}

func TestTheSolvedModelOutlivesAnInterruption(t *testing.T) {
	whole := must(Train(t.Context(), usual(t)))
	if !whole.CrossValidated || whole.Counts != (Counts{Train: 30, Pool: 230}) || whole.Samples != 30 {
		t.Errorf("got %+v", whole)
	}
	s := usual(t)
	var count Observer
	ctx := stoppingAfter(t, 3, &count)
	s.Observer.Progress = func(p Progress) {
		if p.Stage == "fine-tune" {
			count.Progress(p)
		}
	}
	_, err := Train(ctx, s)
	wantError(t, err, "canceled")
	wantAccurate(t, s.Run)
	must(Train(t.Context(), Settings{Samples: s.Samples, Run: s.Run, Resume: true}))
	if read(s.Run, bestFile) != read(whole.Run, bestFile) {
		t.Error("the resumed run gives another model")
	}
	wantAccurate(t, s.Run)
}

func TestRanksShareTheDefaultRecipe(t *testing.T) {
	dir := t.TempDir()
	testenv.Ranks(2, func(rank int, r *testenv.Reducer) {
		s := usual(t)
		s.Run, s.Group = filepath.Join(dir, strconv.Itoa(rank)), cluster.Group{Rank: rank, Size: 2, Reducer: r}
		must(Train(t.Context(), s))
	})
	wantAccurate(t, filepath.Join(dir, "0"))
}

func TestATimeThatIsUsedUpLeavesTheSolvedModel(t *testing.T) {
	s := usual(t)
	s.Steps, s.Time = nil, time.Nanosecond
	must(Train(t.Context(), s))
	if steps := must(Open(s.Run)).Recipe.Finetune.Steps; steps != 0 {
		t.Errorf("it took %d steps", steps)
	}
	wantAccurate(t, s.Run)
}

func TestResumingKeepsTheStepsThatTheTimeChose(t *testing.T) {
	s := usual(t)
	s.Steps, s.Time = nil, 24*time.Hour
	var totals []int
	for range 2 {
		ctx, stop := context.WithCancel(t.Context())
		s.Observer.Progress = func(p Progress) {
			if p.Stage == "fine-tune" {
				totals = append(totals, p.Total)
				stop()
			}
		}
		_, err := Train(ctx, s)
		wantError(t, err, "canceled")
		s.Resume = true
		stop()
	}
	if want := stateOf(s.Run).TimedSteps; !slices.Equal(totals, []int{want, want}) {
		t.Errorf("the steps are %v, want %d twice", totals, want)
	}
}
