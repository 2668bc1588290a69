package experiment

import (
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
)

// spread returns at most n samples, evenly spaced through the set.
func spread(set *dataset.Set, n int) *dataset.Set {
	positions := make([]int, min(n, set.Len()))
	for i := range positions {
		positions[i] = i * set.Len() / len(positions)
	}
	return set.Subset(positions)
}

// statistics cuts the samples into rows of the given width, and returns each
// column's mean and deviation.
func statistics(set *dataset.Set, width int) (mean, deviation []float64, err error) {
	sample, count := make([]float32, set.SampleSize()), 0.0
	mean, deviation = make([]float64, width), make([]float64, width)
	for i := range set.Len() {
		if err := set.Read(i, sample); err != nil {
			return nil, nil, err
		}
		for row := range slices.Chunk(sample, width) {
			count++
			for c, v := range row { // Welford's update, which a large offset does not upset
				step := float64(v) - mean[c]
				mean[c] += step / count
				deviation[c] += step * (float64(v) - mean[c])
			}
		}
	}
	for c, squares := range deviation {
		deviation[c] = math.Sqrt(squares / count)
	}
	return mean, deviation, nil
}

// channelStatistics returns each channel's mean and deviation, from some of the
// samples. A constant channel gets a deviation of 1.
func channelStatistics(set *dataset.Set) (mean, deviation []float32, err error) {
	means, deviations, err := statistics(spread(set, 2000), set.Shape[0])
	for c, d := range deviations {
		if d < 1e-30 {
			d = 1
		}
		mean, deviation = append(mean, float32(means[c])), append(deviation, float32(d))
	}
	return mean, deviation, err
}

// resemble reports whether two sets could show the same kinds of thing. It
// compares each value's mean and deviation over the samples. Another mix of the
// same classes moves those by a few percent of the variance, another data set by far more.
func resemble(a, b *dataset.Set) (bool, error) {
	const tolerance = 0.1
	a, b = spread(a, 1000), spread(b, 1000)
	meanA, deviationA, err := statistics(a, a.SampleSize())
	if err != nil {
		return false, err
	}
	meanB, deviationB, err := statistics(b, b.SampleSize())
	var distance, variance float64
	for i := range meanB {
		shift, stretch := meanA[i]-meanB[i], deviationA[i]-deviationB[i]
		distance += shift*shift + stretch*stretch
		variance += (deviationA[i]*deviationA[i] + deviationB[i]*deviationB[i]) / 2
	}
	chance := 3 * (1/float64(a.Len()) + 1/float64(b.Len()))
	return distance <= (tolerance+chance)*variance, err
}
