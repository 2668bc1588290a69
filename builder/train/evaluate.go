package train

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// ErrNotFinite is returned when a model gives NaN or infinity for a sample.
var ErrNotFinite = errors.New("the model's output is not finite")

// Prediction is a sample's likeliest class.
type Prediction struct {
	Class       int
	Probability float32
}

// Evaluation is how well a model classifies a labelled set.
type Evaluation struct {
	// Error is the share of samples given the wrong class. BalancedError is
	// the mean of that share over the classes present, so rare ones count too.
	Error, BalancedError float64
	// Loss is the mean cross-entropy.
	Loss float64
	// Interval holds Error with 95% confidence. Copies count as one sample.
	Interval [2]float64
	// Confusion counts samples by true class, then predicted class.
	Confusion   [][]int
	Predictions []Prediction
}

// Probabilities returns a row of class probabilities for each sample of a set.
func Probabilities(ctx context.Context, m *graph.Model, set *dataset.Set, opts builder.RunOptions) ([][]float32,
	error) {
	network, err := builder.Compile(m, opts)
	if err != nil {
		return nil, err
	}
	logits, err := network.RunSet(ctx, set)
	if err != nil {
		return nil, err
	}
	rows := slices.Collect(slices.Chunk(logits, network.OutputSize()))
	for i, row := range rows {
		if linalg.Softmax(row); math.IsNaN(float64(row[0])) {
			return nil, fmt.Errorf("%w for %s", ErrNotFinite, set.Name(i))
		}
	}
	return rows, nil
}

// Predict classifies each sample of a set.
func Predict(ctx context.Context, m *graph.Model, set *dataset.Set, opts builder.RunOptions) ([]Prediction, error) {
	probabilities, err := Probabilities(ctx, m, set, opts)
	return likeliest(probabilities), err
}

func likeliest(probabilities [][]float32) []Prediction {
	predictions := make([]Prediction, len(probabilities))
	for i, row := range probabilities {
		predictions[i] = Prediction{linalg.ArgMax(row), slices.Max(row)}
	}
	return predictions
}

// Evaluate compares a model's predictions with a set's labels.
func Evaluate(ctx context.Context, m *graph.Model, set *dataset.Set, opts builder.RunOptions) (*Evaluation, error) {
	if set.Len() == 0 {
		return nil, errors.New("there are no labelled samples to evaluate on")
	}
	probabilities, err := Probabilities(ctx, m, set, opts)
	if err == nil {
		err = checkLabels(m, set, len(probabilities[0]))
	}
	if err != nil {
		return nil, err
	}
	return Tally(probabilities, set), nil
}

// Tally compares a row of probabilities for each sample of a set with its label.
func Tally(probabilities [][]float32, set *dataset.Set) *Evaluation {
	classes := len(set.Classes)
	e := &Evaluation{Predictions: likeliest(probabilities),
		Confusion: slices.Collect(slices.Chunk(make([]int, classes*classes), classes))}
	for i, p := range e.Predictions {
		e.Confusion[set.Label(i)][p.Class]++
		e.Loss -= math.Log(max(float64(probabilities[i][set.Label(i)]), 1e-38)) / float64(set.Len())
	}
	var wrong, present int
	for class, count := range set.ClassCounts() {
		if count > 0 {
			wrong, present = wrong+count-e.Confusion[class][class], present+1
			e.BalancedError += 1 - float64(e.Confusion[class][class])/float64(count)
		}
	}
	e.Error, e.BalancedError = float64(wrong)/float64(max(set.Len(), 1)), e.BalancedError/float64(max(present, 1))
	e.Interval = Interval(e.Error, set.Independent())
	return e
}

// Interval returns the 95% interval of a share of n independent samples, by Wilson's method.
func Interval(share, n float64) [2]float64 {
	const z = 1.959964
	centre, margin := n*share+z*z/2, z*math.Sqrt(n*share*(1-share)+z*z/4)
	return [2]float64{max(min((centre-margin)/(n+z*z), share), 0), min(max((centre+margin)/(n+z*z), share), 1)}
}

// ClearlyBetter reports whether one balanced error on a set lies more than two
// standard errors below another.
func ClearlyBetter(balancedError, other float64, set *dataset.Set) bool {
	var inverseCounts, classes float64
	for _, count := range set.ClassCounts() {
		if count > 0 {
			inverseCounts, classes = inverseCounts+1/float64(count), classes+1
		}
	}
	p := (balancedError + other) / 2
	return other-balancedError > 2*math.Sqrt(p*(1-p)*inverseCounts)/classes
}
