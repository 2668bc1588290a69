package train

import (
	"fmt"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
)

// Score is how well a model classifies a test set.
type Score struct {
	Samples int `json:"test_samples"`
	// Error, Interval, BalancedError, Loss and Confusion are those of [Evaluation].
	Error         float64      `json:"test_error"`
	Interval      [2]float64   `json:"interval"`
	BalancedError float64      `json:"balanced_error"`
	Loss          float64      `json:"test_loss"`
	Classes       []ClassScore `json:"classes"`
	Confusion     [][]int      `json:"confusion"`
}

// ClassScore is the result for one class.
type ClassScore struct {
	Name    string `json:"name"`
	Samples int    `json:"samples"`
	// Recall is the share of the class's samples that were given the class.
	// Precision is the share of those given the class that belong to it. Each is
	// zero where there are no such samples.
	Recall    float64 `json:"recall"`
	Precision float64 `json:"precision"`
}

// Score returns the evaluation in the terms of the set that it was made on.
func (e *Evaluation) Score(set *dataset.Set) Score {
	s := Score{Samples: set.Len(), Error: e.Error, Interval: e.Interval, BalancedError: e.BalancedError, Loss: e.Loss,
		Confusion: e.Confusion}
	given := make([]int, len(set.Classes))
	for _, p := range e.Predictions {
		given[p.Class]++
	}
	for class, count := range set.ClassCounts() {
		right := float64(e.Confusion[class][class])
		s.Classes = append(s.Classes, ClassScore{set.Classes[class], count, right / float64(max(count, 1)),
			right / float64(max(given[class], 1))})
	}
	return s
}

// Mistake counts the samples of one class that were given another.
type Mistake struct {
	Class, TakenFor string
	Times           int
}

// Commonest returns up to n mistakes, the commonest first.
func (s Score) Commonest(n int) (mistakes []Mistake) {
	for class, row := range s.Confusion {
		for given, times := range row {
			if given != class && times > 0 {
				mistakes = append(mistakes, Mistake{s.Classes[class].Name, s.Classes[given].Name, times})
			}
		}
	}
	slices.SortStableFunc(mistakes, func(a, b Mistake) int { return b.Times - a.Times })
	return mistakes[:min(len(mistakes), max(n, 0))]
}

// String gives the error and its interval, with the digits that so many samples support.
func (s Score) String() string {
	if s.Samples == 0 {
		return "unknown, as no labelled sample is left to test on"
	}
	noun := "samples"
	if s.Samples == 1 {
		noun = "sample"
	}
	return fmt.Sprintf("%s (95%% interval %s to %s) of %d %s", s.Percent(s.Error), s.Percent(s.Interval[0]),
		s.Percent(s.Interval[1]), s.Samples, noun)
}

// Percent writes a share as precisely as the error is known.
func (s Score) Percent(share float64) string {
	return fmt.Sprintf("%.*f%%", Decimals(s.Interval[1]-s.Interval[0]), 100*share)
}

// Decimals returns how many a percentage deserves, given the width of its interval as a share.
func Decimals(width float64) int { return int(min(max(math.Ceil(-math.Log10(width/0.06)), 0), 2)) }
