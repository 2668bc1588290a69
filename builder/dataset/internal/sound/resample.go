package sound

import (
	"math"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

const (
	// The filter is a sinc of this many zero crossings a side, under a Blackman
	// window. It is flat to 88% of the lower Nyquist frequency, and damps by more
	// than 70 dB from 105% on.
	crossings = 32
	cutoff    = 0.96
	// maxPhases bounds the filters for awkward ratios, such as 44,101 to 16,000.
	maxPhases = 1024
)

// Resample returns the clip at another rate.
func (c Clip) Resample(rate int) Clip {
	if rate == c.Rate {
		return c
	}
	band := cutoff * min(1, float64(rate)/float64(c.Rate))
	reach := int(math.Ceil(crossings / band))
	out := make([]float32, (int64(len(c.Samples))*int64(rate)+int64(c.Rate)-1)/int64(c.Rate))
	// The narrower the band, the less a filter changes between phases.
	phases := int64(min(rate/gcd(rate, c.Rate), int(math.Ceil(maxPhases*band))))
	filters := make([][]float32, phases)
	for i := range out {
		position := (int64(i)*int64(c.Rate)*phases + int64(rate)/2) / int64(rate)
		phase, first := position%phases, int(position/phases)-reach+1
		if filters[phase] == nil {
			filters[phase] = sinc(band, reach, float64(phase)/float64(phases))
		}
		from, to := max(first, 0), min(first+2*reach, len(c.Samples))
		out[i] = kernel.Dot(c.Samples[from:to], filters[phase][from-first:])
	}
	return Clip{rate, out}
}

// sinc returns the weights of the 2×reach samples around a position that lies offset after one of them.
func sinc(band float64, reach int, offset float64) []float32 {
	filter := make([]float32, 2*reach)
	for i := range filter {
		x := math.Pi * (float64(i-reach+1) - offset)
		weight := band
		if x != 0 {
			weight = math.Sin(band*x) / x
		}
		cos := math.Cos(x / float64(reach))
		filter[i] = float32(weight * (0.34 + 0.5*cos + 0.16*cos*cos))
	}
	return filter
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
