package experiment

import (
	"context"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
)

// Score is how well a model classifies a test set.
type Score struct {
	Samples int `json:"test_samples"`
	// Error, BalancedError, Loss and Confusion are those of [train.Evaluation].
	Error         float64      `json:"test_error"`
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

func scoreOf(e *train.Evaluation, set *dataset.Set) Score {
	s := Score{Samples: set.Len(), Error: e.Error, BalancedError: e.BalancedError, Loss: e.Loss, Confusion: e.Confusion}
	given := make([]int, len(set.Classes))
	for _, p := range e.Predictions {
		given[p.Class]++
	}
	for class, count := range set.ClassCounts() {
		right := float64(e.Confusion[class][class])
		s.Classes = append(s.Classes, ClassScore{set.Classes[class], count, right / float64(max(count, 1)), right / float64(max(given[class], 1))})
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

// clearlyBetter reports whether one balanced error on a set lies more than two
// standard errors below another.
func clearlyBetter(balancedError, other float64, set *dataset.Set) bool {
	var inverseCounts, classes float64
	for _, count := range set.ClassCounts() {
		if count > 0 {
			inverseCounts, classes = inverseCounts+1/float64(count), classes+1
		}
	}
	p := (balancedError + other) / 2
	return other-balancedError > 2*math.Sqrt(p*(1-p)*inverseCounts)/classes
}

func measure(ctx context.Context, m *graph.Model, set *dataset.Set, threads int) (*Measure, error) {
	e, err := train.Evaluate(ctx, m, set, builder.RunOptions{Threads: threads})
	if err != nil {
		return nil, err
	}
	return &Measure{e.Error, e.BalancedError, e.Loss}, nil
}

// probabilities returns a row of class probabilities for each sample.
func probabilities(ctx context.Context, m *graph.Model, set *dataset.Set, threads int) ([]float32, error) {
	network, err := builder.Compile(m, builder.RunOptions{Threads: threads})
	if err != nil {
		return nil, err
	}
	values, err := network.RunSet(ctx, set)
	for row := range slices.Chunk(values, network.OutputSize()) {
		train.Softmax(row)
	}
	return values, err
}
