package kernel

import "math"

type (
	maxPoolFunc func(dst *float32, winners *int32, src *float32, windows, taps, tags *int32, m, area, n int, low,
		high float32)
	argMaxFunc func(winners *int32, best, scores *float32, m int, n int32, bits uint32)
)

// MaxPool takes maxima over windows of pixels that have Channels channels.
type MaxPool struct {
	// Taps are the offsets of a window's pixels from its corner.
	Taps Offsets
	// Tags name the taps in the list of winners.
	Tags     Offsets
	Channels int
	Range    Range
}

// Run sets dst[i][j] to the largest src[windows[i] + tap + j], clamped, and
// winners[i][j] to the tag of the first tap that has it. Winners may be nil.
func (p *MaxPool) Run(dst []float32, winners []int32, src []float32, windows Offsets) {
	m, n, area := windows.Len(), p.Channels, p.Taps.Len()
	if active.maxPool != nil {
		var tags *int32
		if winners != nil {
			tags = first(winners, m*n)
		}
		active.maxPool(first(dst, m*n), tags, firstWithSlack(src, windows.max()+p.Taps.max()+n),
			&windows.at[0], &p.Taps.at[0], first(p.Tags.at, area), m, area, n, p.Range.Low, p.Range.High)
		return
	}
	for i, window := range windows.at {
		for j := range n {
			pixels := src[int(window)+j:]
			best, winner := pixels[p.Taps.at[0]], 0
			for t, tap := range p.Taps.at {
				if pixels[tap] > best {
					best, winner = pixels[tap], t
				}
			}
			dst[i*n+j] = p.Range.clamp(best)
			if winners != nil {
				winners[i*n+j] = p.Tags.at[winner]
			}
		}
	}
}

// Spread adds each gradient of n windows to the pixel that won. The windows'
// corners are the rows of dst.
func (p *MaxPool) Spread(n int, dst Matrix, grad []float32, winners []int32) {
	for i, tap := range p.Taps.at {
		mapAddTagged.run(Size{n, p.Channels}, scalars{math.Float32frombits(uint32(p.Tags.at[i]))},
			dst.From(0, int(tap)),
			Rows(grad, p.Channels), Rows(asWords(winners), p.Channels))
	}
}

// ArgMax sets best[i] to the largest of row i of scores and winners[i] to its
// first column. A row has n columns, a whole number of vectors. Where a row
// holds NaN its winner is unspecified and may lie past n. Absolute takes off the scores' signs.
func ArgMax(winners []int32, best, scores []float32, n int, absolute bool) {
	m, bits := len(winners), uint32(math.MaxUint32)>>boolToInt(absolute)
	if active.argMax != nil && m > 0 && n == Padded(n) {
		active.argMax(&winners[0], first(best, m), first(scores, m*n), m, int32(n), bits)
		return
	}
	for i := range winners {
		for j, score := range scores[i*n:][:n] {
			if score = math.Float32frombits(math.Float32bits(score) & bits); j == 0 || score > best[i] {
				winners[i], best[i] = int32(j), score
			}
		}
	}
}
