package embedding

import (
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// OneHot returns a row for each label, with a one for its class. A row for [dataset.NoLabel] is zero.
func OneHot(labels []int, classes int) Matrix {
	targets := linalg.New(len(labels), classes)
	for i, label := range labels {
		if label != dataset.NoLabel {
			targets.Row(i)[label] = 1
		}
	}
	return targets
}

// Solve returns the head whose outputs are closest to the targets, by ridge regression.
// A row of zeros is no target. The penalty is in units of a sample of unit length.
func (e Env) Solve(x, targets Matrix, penalty float64) (Linear, error) {
	var used []int
	for i := range x.Rows {
		if slices.Max(targets.Row(i)) > 0 {
			used = append(used, i)
		}
	}
	if used == nil {
		return Linear{linalg.New(targets.Cols, x.Cols), make([]float32, targets.Cols)}, nil
	}
	pool, x, targets := e.pool(), x.Pick(used), targets.Pick(used)
	centre, bias := x.ColumnMeans(), targets.ColumnMeans()
	x.Centre()
	gram := linalg.Product(pool, x.T(), x.Plain())
	for i := range gram.Rows {
		gram.Row(i)[i] += float32(penalty)
	}
	inverse, err := linalg.Whiten(gram, 1e-6)
	if err != nil {
		return Linear{}, err
	}
	weights := linalg.Product(pool, targets.T(), x.Plain())
	weights = linalg.Product(pool, linalg.Product(pool, weights.Plain(), inverse.T()).Plain(), inverse.Plain())
	for class := range bias {
		bias[class] -= kernel.Dot(weights.Row(class), centre)
	}
	return Linear{weights, bias}, nil
}

// LeaveOneOut returns each sample's outputs under the ridge head that is solved
// on all the others, for centred features of any number. It learns from one set of rows, and is tried
// on another for the same samples, so it can tell what a change to them costs.
func (e Env) LeaveOneOut(learned, tried, targets Matrix, penalty float64) (Matrix, error) {
	pool := e.pool()
	gram := linalg.Product(pool, learned.Plain(), learned.T())
	half, err := linalg.Whiten(gram, penalty)
	if err != nil {
		return Matrix{}, err
	}
	// Centring the targets on each sample's others would tell on its class.
	targets = targets.Clone()
	targets.AddToRows(slices.Repeat([]float32{-1 / float32(targets.Cols)}, targets.Cols))
	inverse := linalg.Product(pool, half.T(), half.Plain())
	smoother := linalg.Product(pool, linalg.Product(pool, tried.Plain(), learned.T()).Plain(), inverse.Plain())
	outputs, duals := linalg.Product(pool, smoother.Plain(), targets.Plain()),
		linalg.Product(pool, inverse.Plain(), targets.Plain())
	for i := range outputs.Rows {
		kernel.Blend(outputs.Row(i), 1, outputs.Row(i), -smoother.Row(i)[i]/inverse.Row(i)[i], duals.Row(i))
	}
	return outputs, nil
}
