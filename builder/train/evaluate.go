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
	// Confusion counts samples by true class, then predicted class.
	Confusion   [][]int
	Predictions []Prediction
}

// Predict classifies each sample of a set.
func Predict(ctx context.Context, m *graph.Model, set *dataset.Set, opts builder.RunOptions) ([]Prediction, error) {
	predictions, _, err := predict(ctx, m, set, opts)
	return predictions, err
}

func predict(ctx context.Context, m *graph.Model, set *dataset.Set, opts builder.RunOptions) ([]Prediction, [][]float32, error) {
	network, err := builder.Compile(m, opts)
	if err != nil {
		return nil, nil, err
	}
	logits, err := network.RunSet(ctx, set)
	if err != nil {
		return nil, nil, err
	}
	rows := slices.Collect(slices.Chunk(logits, network.OutputSize()))
	predictions := make([]Prediction, len(rows))
	for i, row := range rows {
		Softmax(row)
		class := argMax(row)
		if predictions[i] = (Prediction{class, row[class]}); math.IsNaN(float64(row[class])) {
			return nil, nil, fmt.Errorf("%w for %s", ErrNotFinite, set.Name(i))
		}
	}
	return predictions, rows, nil
}

// Evaluate compares a model's predictions with a set's labels.
func Evaluate(ctx context.Context, m *graph.Model, set *dataset.Set, opts builder.RunOptions) (*Evaluation, error) {
	if set.Len() == 0 {
		return nil, errors.New("there are no labelled samples to evaluate on")
	}
	predictions, probabilities, err := predict(ctx, m, set, opts)
	if err != nil {
		return nil, err
	}
	classes := len(probabilities[0])
	if err := checkLabels(m, set, classes); err != nil {
		return nil, err
	}
	e := &Evaluation{Predictions: predictions, Confusion: slices.Collect(slices.Chunk(make([]int, classes*classes), classes))}
	for i, p := range predictions {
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
	e.Error, e.BalancedError = float64(wrong)/float64(set.Len()), e.BalancedError/float64(present)
	return e, nil
}

// Softmax turns one sample's logits into probabilities, in place.
func Softmax(logits []float32) {
	highest := slices.Max(logits)
	for i, logit := range logits {
		logits[i] = float32(math.Exp(float64(logit - highest)))
	}
	normalise(logits)
}

// normalise scales values to a sum of one.
func normalise(values []float32) {
	var sum float32
	for _, v := range values {
		sum += v
	}
	for i := range values {
		values[i] /= sum
	}
}

func argMax(values []float32) int { return max(0, slices.Index(values, slices.Max(values))) }
