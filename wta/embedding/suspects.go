package embedding

import (
	"cmp"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// Suspect is a row whose label the other labels contradict.
type Suspect struct {
	// Likelier is the class that the others give the row.
	Row, Likelier int
	// Probability is what they give its own label, and LikelierProbability that class.
	Probability, LikelierProbability float32
}

// Suspects returns the labels that are probably wrong, the least likely first. Each is judged by the
// head that is solved on all the others. Rows with [dataset.NoLabel], or alone in their class, are passed over.
func (e Env) Suspects(x Matrix, labels []int, classes int) ([]Suspect, error) {
	var rows, given []int
	counts := make([]int, classes)
	for row, label := range labels {
		if label != dataset.NoLabel {
			rows, given = append(rows, row), append(given, label)
			counts[label]++
		}
	}
	if len(rows) < 3 {
		return nil, nil
	}
	const penalty = 2 // more than a classifier takes, since some labels are wrong
	outputs, err := e.outputsWithoutOwn(x.Pick(rows), OneHot(given, classes), penalty)
	if err != nil {
		return nil, err
	}
	var suspects []Suspect
	for i, p := range Score(outputs, given).Probabilities {
		if best := linalg.ArgMax(p); p[best] > p[given[i]] && counts[given[i]] > 1 {
			suspects = append(suspects, Suspect{rows[i], best, p[given[i]], p[best]})
		}
	}
	slices.SortStableFunc(suspects, func(a, b Suspect) int { return cmp.Compare(a.Probability, b.Probability) })
	return suspects, nil
}

// outputsWithoutOwn returns each row's outputs under the head that [Env.Solve] finds for the other rows.
// Unlike [Env.LeaveOneOut], it suits many rows of few features. It centres x.
func (e Env) outputsWithoutOwn(x, targets Matrix, penalty float32) (Matrix, error) {
	pool := e.pool()
	x.Centre()
	gram := linalg.Product(pool, x.T(), x.Plain())
	for i := range gram.Rows {
		gram.Row(i)[i] += penalty
	}
	inverse, err := linalg.Whiten(gram, 0)
	if err != nil {
		return Matrix{}, err
	}
	white := linalg.Product(pool, x.Plain(), inverse.T())
	outputs := linalg.Product(pool, white.Plain(), linalg.Product(pool, white.T(), targets.Plain()).Plain())
	outputs.AddToRows(targets.ColumnMeans())
	for i := range x.Rows {
		own := kernel.Dot(white.Row(i), white.Row(i)) + 1/float32(x.Rows) // the row's share in its own outputs
		kernel.Blend(outputs.Row(i), 1/(1-own), outputs.Row(i), -own/(1-own), targets.Row(i))
	}
	return outputs, nil
}
