package train

import (
	"cmp"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
)

// Miss is a sample that was given another class than its label.
type Miss struct {
	// Sample is its position in the set.
	Sample   int    `json:"-"`
	File     string `json:"file"`
	Class    string `json:"class"`
	TakenFor string `json:"taken_for"`
	// Probability is that of TakenFor.
	Probability float32 `json:"probability"`
}

// Wrong lists the misses in the set that the evaluation was made on, the surest first.
func (e *Evaluation) Wrong(set *dataset.Set) []Miss {
	misses := []Miss{}
	for i, p := range e.Predictions {
		if label := set.Label(i); p.Class != label {
			misses = append(misses, Miss{i, set.Name(i), set.Classes[label], set.Classes[p.Class], p.Probability})
		}
	}
	slices.SortStableFunc(misses, func(a, b Miss) int { return cmp.Compare(b.Probability, a.Probability) })
	return misses
}
