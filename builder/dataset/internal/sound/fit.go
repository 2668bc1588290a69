package sound

import (
	"math"
	"slices"
)

// Fit fills dst with the clip's loudest stretch of that length, moved so that its
// energy lies in the middle. It pads with silence only a clip that is shorter,
// and cuts nothing from such a clip.
func (c Clip) Fit(dst []float32) {
	x, n := c.Samples, min(len(dst), len(c.Samples))
	loudest, gain, best := 0, 0.0, 0.0
	for i := n; i < len(x); i++ {
		if gain += square(x[i]) - square(x[i-n]); gain > best {
			loudest, best = i-n+1, gain
		}
	}
	moment, total := 0.0, math.SmallestNonzeroFloat64
	for i, value := range x[loudest:][:n] {
		moment, total = moment+float64(i)*square(value), total+square(value)
	}
	spare := len(x) - len(dst)
	start := min(max(loudest+int(moment/total)-len(dst)/2, min(spare, 0)), max(spare, 0))
	clear(dst)
	copy(dst[max(-start, 0):], x[max(start, 0):])
}

// Audible returns the clip without the silence at its ends, which is what lies
// 40 dB below its loudest hundredth of a second.
func (c Clip) Audible() Clip {
	block := c.Rate / 100
	var energies []float64
	for part := range slices.Chunk(c.Samples, block) {
		energies = append(energies, energy(part))
	}
	threshold, first, last := slices.Max(energies)*1e-4, 0, len(energies)-1
	for energies[first] < threshold {
		first++
	}
	for energies[last] < threshold {
		last--
	}
	return Clip{c.Rate, c.Samples[first*block : min((last+1)*block, len(c.Samples))]}
}

// Power returns the mean square of the samples.
func (c Clip) Power() float64 { return energy(c.Samples) / float64(len(c.Samples)) }

func energy(samples []float32) (sum float64) {
	for _, value := range samples {
		sum += square(value)
	}
	return sum
}

func square(value float32) float64 { return float64(value) * float64(value) }
