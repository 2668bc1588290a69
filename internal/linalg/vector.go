package linalg

import (
	"math"
	"slices"
)

// Softmax turns one sample's logits into probabilities, in place.
func Softmax(logits []float32) {
	highest := slices.Max(logits)
	for i, logit := range logits {
		logits[i] = float32(math.Exp(float64(logit - highest)))
	}
	SumToOne(logits)
}

// Sigmoid turns log-odds into probabilities, in place.
func Sigmoid(odds []float32) {
	for i, z := range odds {
		odds[i] = float32(1 / (1 + math.Exp(-float64(z))))
	}
}

// SumToOne scales values to a sum of one.
func SumToOne(values []float32) {
	var sum float32
	for _, v := range values {
		sum += v
	}
	for i := range values {
		values[i] /= sum
	}
}

// ArgMax returns the position of the first largest value.
func ArgMax(values []float32) int { return max(0, slices.Index(values, slices.Max(values))) }

// Indices returns 0 to n−1.
func Indices(n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = i
	}
	return list
}
