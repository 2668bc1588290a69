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
func (e Env) crossValidate(x, targets Matrix, l Labelling, tried []int, spread bool) (head Linear, logits Matrix,
	err error) {
	logits, block := linalg.New(len(tried), l.Classes), linalg.New(x.Rows, l.Classes)
	for fold := range FoldCount + 1 {
		kernel.Copy(block.Size(), block.View(), targets.View().From(0, fold*l.Classes))
		if spread {
			guess(block)
		}
		if head, err = e.Solve(x, block, 0.5); err != nil {
			return head, logits, err
		}
		for i, row := range tried {
			for class := 0; class < l.Classes && l.Folds[row] == fold; class++ {
				logits.Row(i)[class] = kernel.Dot(head.Weights.Row(class), x.Row(row)) + head.Bias[class]
			}
		}
	}
	return head, logits, nil
}
