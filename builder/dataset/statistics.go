package dataset

import (
	"math"
	"slices"
)

// Statistics cuts the samples into rows of the given width, and returns each
// column's mean and deviation.
func (s *Set) Statistics(width int) (mean, deviation []float64, err error) {
	sample, count := make([]float32, s.SampleSize()), 0.0
	mean, deviation = make([]float64, width), make([]float64, width)
	for i := range s.Len() {
		if err := s.Read(i, sample); err != nil {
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

// ChannelStatistics returns each channel's mean and deviation, from some of the
// samples. A constant channel gets a deviation of 1.
func (s *Set) ChannelStatistics() (mean, deviation []float32, err error) {
	means, deviations, err := s.Spread(2000).Statistics(s.Shape[0])
	for c, d := range deviations {
		if d < 1e-30 {
			d = 1
		}
		mean, deviation = append(mean, float32(means[c])), append(deviation, float32(d))
	}
	return mean, deviation, err
}
