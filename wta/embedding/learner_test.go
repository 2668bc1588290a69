package embedding

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

func learnerOf(t *testing.T, x Matrix, families []dataset.ID) *Learner {
	l, err := Env{}.NewLearner(t.Context(), x, families, 1)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// answered picks n more rows, and gives them their true labels.
func answered(t *testing.T, l *Learner, n int, earlier []Answer, truth []int) []Answer {
	picks, err := l.Pick(t.Context(), n, earlier)
	if err != nil {
		t.Fatal(err)
	}
	for i := range picks {
		picks[i].Label = truth[picks[i].Row]
	}
	return append(earlier, picks...)
}

func TestPicksFindRareClasses(t *testing.T) {
	x, truth := clumps(0.05, 600, 300, 15, 15)
	l := learnerOf(t, x, nil)
	common := []Answer{{Row: slices.Index(truth, 0), Label: 0}, {Row: slices.Index(truth, 1), Label: 1}}
	for _, earlier := range [][]Answer{nil, common} {
		found := map[int]bool{}
		for _, a := range answered(t, l, 4-len(earlier), earlier, truth) {
			found[a.Label] = true
		}
		if len(found) != 4 {
			t.Errorf("after %v, four labels have only the classes %v", earlier, found)
		}
	}
}

func TestPicksTakeEachFamilyOnce(t *testing.T) {
	x, truth := clumps(0.3, 20, 20, 20)
	rapid.Check(t, func(r *rapid.T) {
		count, families := rapid.IntRange(1, x.Rows).Draw(r, "families"), make([]dataset.ID, x.Rows)
		for i := range families {
			families[i] = dataset.ID(i % count)
		}
		l, first, second := learnerOf(t, x, families), rapid.IntRange(0, 9).Draw(r, "first"),
			rapid.IntRange(0, 70).Draw(r, "second")
		all, seen := answered(t, l, second, answered(t, l, first, nil, truth), truth), map[dataset.ID]bool{}
		for _, a := range all {
			seen[families[a.Row]] = true
		}
		if want := min(first+second, count); len(all) != want || len(seen) != want {
			r.Fatalf("%d picks are of %d families, want %d", len(all), len(seen), want)
		}
	})
}

func TestLearnerSolvesWhatFitDoes(t *testing.T) {
	x, truth := clumps(0.3, 150, 100, 50)
	l := learnerOf(t, x, nil)
	answers := answered(t, l, 40, nil, truth)
	// From nothing, after an undo, and after a new label.
	for _, n := range []int{39, 38, 40} {
		belief, err := l.Solve(answers[:n])
		if err != nil {
			t.Fatal(err)
		}
		labelling, _ := l.labelling(answers[:n])
		head, _ := Env{}.Fit(x, labelling, l.graph)
		for i, logits := 0, (Env{}).Apply(head.Linear, x); i < x.Rows; i++ {
			linalg.Softmax(logits.Row(i))
			if got, want := belief.Probabilities.Row(i), logits.Row(i); !(math.Abs(float64(got[0]-want[0])) < 0.01) {
				t.Fatalf("with %d labels, row %d has %v, want %v", n, i, got, want)
			}
		}
	}
}

func TestErrorRestsOnRandomRows(t *testing.T) {
	x, truth := clumps(0.5, 700, 700, 700)
	l := learnerOf(t, x, nil)
	answers := answered(t, l, 150, nil, truth)
	belief, _ := l.Solve(answers)
	actual := Score(belief.Probabilities, truth).Error()
	if belief.Checks != 150/RandomEvery || actual < belief.Interval[0] || actual > belief.Interval[1] {
		t.Errorf("%d checks give %v for an error of %v", belief.Checks, belief.Interval, actual)
	}
	for i, a := range answers {
		if a.Random {
			answers[i].Label = (a.Label + 1) % 3
		}
	}
	if belief, _ = l.Solve(answers); belief.Error < 0.6 {
		t.Errorf("the error is %v although the random rows contradict the picks", belief.Error)
	}
}
