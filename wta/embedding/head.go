package embedding

import (
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// Labelling gives classes to some rows of an embedding.
type Labelling struct {
	// Labels has a class, or [dataset.NoLabel], for each row.
	Labels  []int
	Classes int
	// Folds gives each row a number below FoldCount, by which it is left out in
	// cross-validation, or −1 to keep it in. Copies must share one.
	Folds []int
}

// FoldCount is the number of parts in a cross-validation.
const FoldCount = 10

// Head is a classifier on embeddings, with the evidence for it.
type Head struct {
	// Linear gives logits, at the temperature that cross-validation suggests.
	Linear
	// Spread is set if the labels were spread first. Errors holds the
	// cross-validated error without that, and with it if it was tried.
	Spread bool
	Errors []float64
	// Tried lists the rows that were left out in turn, and Probabilities has a row for each. They
	// come from the choice that the other folds would have made, so they do not flatter it.
	Tried         []int
	Probabilities [][]float32
}

// Fit solves the head on the labels alone and, unless g is nil, on the labels
// spread over it. It keeps the second unless that cross-validates clearly worse.
func (e Env) Fit(x Matrix, l Labelling, g *Graph) (Head, error) {
	if g == nil {
		return e.fit(x, l, nil)
	}
	return e.fit(x, l, g.Spread)
}

func (e Env) fit(x Matrix, l Labelling, settle func(targets Matrix) Matrix) (Head, error) {
	var h Head
	var truth []int
	for i, label := range l.Labels {
		if label != dataset.NoLabel && l.Folds[i] >= 0 {
			h.Tried, truth = append(h.Tried, i), append(truth, label)
		}
	}
	// A block of columns for each fold, and one for all labels.
	targets := linalg.New(x.Rows, (FoldCount+1)*l.Classes)
	for i, label := range l.Labels {
		for fold := 0; fold <= FoldCount && label != dataset.NoLabel; fold++ {
			if fold != l.Folds[i] {
				targets.Row(i)[fold*l.Classes+label] = 1
			}
		}
	}
	var heads []Linear
	var scores []Scores
	for _, spread := range []bool{false, true} {
		if spread && settle == nil {
			break
		} else if spread {
			targets = settle(targets)
		}
		head, logits, err := e.crossValidate(x, targets, l, h.Tried, spread)
		if err != nil {
			return Head{}, err
		}
		s := Score(logits, truth)
		kernel.Scale(head.Weights.Data, s.Scale, head.Weights.Data)
		kernel.Scale(head.Bias, s.Scale, head.Bias)
		heads, scores, h.Errors = append(heads, head), append(scores, s), append(h.Errors, s.Error())
	}
	choose := func(without int) int {
		uses := func(i int) bool { return l.Folds[h.Tried[i]] != without }
		if len(scores) == 1 || scores[1].Worse(scores[0], uses) > 1 {
			return 0
		}
		return 1
	}
	var choices [FoldCount]int
	for fold := range choices {
		choices[fold] = choose(fold)
	}
	for i, row := range h.Tried {
		h.Probabilities = append(h.Probabilities, scores[choices[l.Folds[row]]].Probabilities[i])
	}
	h.Linear, h.Spread = heads[choose(-1)], choose(-1) == 1
	return h, nil
}

// crossValidate returns the head for the last block of targets, and each tried row's outputs under its own fold's.
func (e Env) crossValidate(x, targets Matrix, l Labelling, tried []int, spread bool) (Linear, Matrix, error) {
	heads, err := e.solveFolds(x, targets, l.Classes, spread)
	if err != nil {
		return Linear{}, Matrix{}, err
	}
	logits := linalg.New(len(tried), l.Classes)
	for i, row := range tried {
		head := heads[l.Folds[row]]
		for class, bias := range head.Bias {
			logits.Row(i)[class] = kernel.Dot(head.Weights.Row(class), x.Row(row)) + bias
		}
	}
	return heads[FoldCount], logits, nil
}

// solveFolds returns a head for each block of targets, which it may change.
func (e Env) solveFolds(x, targets Matrix, classes int, spread bool) ([]Linear, error) {
	const penalty = 0.5
	heads := make([]Linear, FoldCount+1)
	if spread { // in every fold the labels reach nearly all rows, so one solution serves all
		guess(targets, classes)
		all, err := e.Solve(x, targets, penalty)
		for fold := 0; fold < len(heads) && err == nil; fold++ {
			lo, hi := fold*classes, (fold+1)*classes
			heads[fold] = Linear{all.Weights.Slice(lo, hi), all.Bias[lo:hi]}
		}
		return heads, err
	}
	block := linalg.New(x.Rows, classes)
	for fold := range heads {
		kernel.Copy(block.Size(), block.View(), targets.View().From(0, fold*classes))
		var err error
		if heads[fold], err = e.Solve(x, block, penalty); err != nil {
			return nil, err
		}
	}
	return heads, nil
}
