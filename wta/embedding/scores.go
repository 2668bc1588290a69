package embedding

import (
	"math"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// Scores is how well outputs fit the labels of samples that they were not learned from.
type Scores struct {
	// Scale is the factor that makes the outputs the best logits.
	Scale         float32
	Probabilities [][]float32
	// Brier has each sample's squared distance from its label. It tells two
	// classifiers apart on fewer samples than their errors do.
	Brier []float64
	Wrong []bool
}

// Score compares a row of outputs for each sample with its label.
func Score(outputs Matrix, labels []int) Scores {
	s := Scores{Scale: BestScale(outputs, labels)}
	s.Probabilities = Soften(outputs, s.Scale)
	for i, label := range labels {
		row, brier := s.Probabilities[i], 0.0
		for _, p := range row {
			brier += float64(p * p)
		}
		s.Brier = append(s.Brier, brier+1-2*float64(row[label]))
		s.Wrong = append(s.Wrong, linalg.ArgMax(row) != label)
	}
	return s
}

// Soften returns a row of probabilities for each row of outputs, times scale.
func Soften(outputs Matrix, scale float32) (probabilities [][]float32) {
	outputs = outputs.Clone()
	kernel.Scale(outputs.Data, scale, outputs.Data)
	for i := range outputs.Rows {
		linalg.Softmax(outputs.Row(i))
		probabilities = append(probabilities, outputs.Row(i))
	}
	return probabilities
}

// BestScale returns the factor on the outputs that makes the labels likeliest. Each
// label is doubted a little, or a few samples without a mistake would ask for certainty.
func BestScale(outputs Matrix, labels []int) float32 {
	if len(labels) == 0 {
		return 8 // suits outputs of ridge regression, which lie near 0 and 1
	}
	doubt := 0.5 / float64(len(labels)+1)
	return FindScale(func(scale float32) bool {
		slope, probabilities := 0.0, Soften(outputs, scale)
		for i, label := range labels {
			row := outputs.Row(i)
			slope -= (1 - doubt) * float64(row[label])
			for c, p := range probabilities[i] {
				slope += (float64(p) - doubt/float64(len(row))) * float64(row[c])
			}
		}
		return slope > 0
	})
}

// FindScale returns the factor, within wide bounds, from which on tooSure holds.
func FindScale(tooSure func(scale float32) bool) float32 {
	low, high := -8.0, 8.0
	for range 16 {
		if middle := (low + high) / 2; tooSure(float32(math.Exp2(middle))) {
			high = middle
		} else {
			low = middle
		}
	}
	return float32(math.Exp2(high))
}

// Error returns the share of samples that get the wrong class.
func (s Scores) Error() (share float64) {
	for _, wrong := range s.Wrong {
		if wrong {
			share += 1 / float64(len(s.Wrong))
		}
	}
	return share
}

// Worse returns by how many standard errors s is worse than other, on the samples that it uses: all, if that is nil.
func (s Scores) Worse(other Scores, uses func(i int) bool) float64 {
	var n, sum, squares float64
	for i := range s.Brier {
		if gap := s.Brier[i] - other.Brier[i]; uses == nil || uses(i) {
			n, sum, squares = n+1, sum+gap, squares+gap*gap
		}
	}
	// The floor is one sample's worth: steady but tiny gaps decide nothing.
	return sum / math.Sqrt(squares-sum*sum/max(n, 1)+1)
}
