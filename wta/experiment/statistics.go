package experiment

import (
	"github.com/wtaonnx/wtaonnx/builder/dataset"
)

// resemble reports whether two sets could show the same kinds of thing. It
// compares each value's mean and deviation over the samples. Another mix of the
// same classes moves those by a few percent of the variance, another data set by far more.
func resemble(a, b *dataset.Set) (bool, error) {
	const tolerance = 0.1
	a, b = a.Spread(1000), b.Spread(1000)
	meanA, deviationA, err := a.Statistics(a.SampleSize())
	if err != nil {
		return false, err
	}
	meanB, deviationB, err := b.Statistics(b.SampleSize())
	var distance, variance float64
	for i := range meanB {
		shift, stretch := meanA[i]-meanB[i], deviationA[i]-deviationB[i]
		distance += shift*shift + stretch*stretch
		variance += (deviationA[i]*deviationA[i] + deviationB[i]*deviationB[i]) / 2
	}
	chance := 3 * (1/float64(a.Len()) + 1/float64(b.Len()))
	return distance <= (tolerance+chance)*variance, err
}
