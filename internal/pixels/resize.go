package pixels

import "math"

// Shape counts an image's channels, rows and columns.
type Shape struct{ C, H, W int }

// Size returns the number of values in an image.
func (s Shape) Size() int { return s.C * s.H * s.W }

// Rows writes row y of an image.
type Rows func(y int, row []float32)

// Resizer changes the shape of one image at a time, and reuses its buffers.
type Resizer struct {
	// Crop scales an image until it covers the new shape and keeps the centre, as
	// torchvision's Resize and CenterCrop do. Otherwise it is stretched.
	Crop bool

	ycbcr                 ycbcrRows
	across, down          filter
	row, recoloured, thin []float32
}

// Resize stretches the image that rows yields to the shape of dst. The two have
// the same number of channels, or one and three.
func (r *Resizer) Resize(dst []float32, to, from Shape, rows Rows) {
	r.ResizeReduced(dst, to, from, 1, rows)
}

// ResizeReduced is Resize where rows yields the image with its sides already
// divided by reduction, and rounded up.
func (r *Resizer) ResizeReduced(dst []float32, to, from Shape, reduction int, rows Rows) {
	width := to.W * to.C
	if from.H == to.H && from.W == to.W && reduction == 1 {
		for y := range to.H {
			r.readRow(dst[y*width:][:width], to.C, from, rows, y)
		}
		return
	}
	whole := to
	if r.Crop {
		whole.W, whole.H = max(to.W, to.H*from.W/from.H), max(to.H, to.W*from.H/from.W)
	}
	r.across.reset(float64(from.W)/float64(reduction), whole.W, to.W)
	r.down.reset(float64(from.H)/float64(reduction), whole.H, to.H)
	from.W, from.H = (from.W+reduction-1)/reduction, (from.H+reduction-1)/reduction
	r.recoloured, r.thin = Sized(r.recoloured, from.W*to.C), Sized(r.thin, width)
	clear(dst)
	unfinished := 0
	for y := range from.H {
		r.readRow(r.recoloured, to.C, from, rows, y)
		r.across.apply(r.thin, r.recoloured, to.C)
		for out := unfinished; out < to.H && r.down.taps[out].first <= y; out++ {
			tap := r.down.taps[out]
			if y >= tap.first+len(tap.weights) {
				unfinished = out + 1
				continue
			}
			weight, sums := tap.weights[y-tap.first], dst[out*width:][:width]
			for i, value := range r.thin[:width] {
				sums[i] += weight * value
			}
		}
	}
}

// readRow writes row y with the given number of channels.
func (r *Resizer) readRow(dst []float32, channels int, from Shape, rows Rows, y int) {
	if channels == from.C {
		rows(y, dst)
		return
	}
	r.row = Sized(r.row, from.W*from.C)
	rows(y, r.row)
	for x := range from.W {
		if channels == 3 {
			dst[3*x], dst[3*x+1], dst[3*x+2] = r.row[x], r.row[x], r.row[x]
		} else {
			dst[x] = 0.299*r.row[3*x] + 0.587*r.row[3*x+1] + 0.114*r.row[3*x+2]
		}
	}
}

// filter resamples one axis with a triangle, widened when it shrinks the image.
type filter struct {
	from    float64
	whole   int
	taps    []tap
	weights []float32
}

// tap gives one output as a weighted sum of consecutive inputs.
type tap struct {
	first   int
	weights []float32
}

// reset maps from inputs to whole outputs, and keeps the middle ones.
func (f *filter) reset(from float64, whole, to int) {
	if f.from == from && f.whole == whole && len(f.taps) == to {
		return
	}
	f.from, f.whole, f.taps, f.weights = from, whole, Sized(f.taps, to), f.weights[:0]
	scale, skipped := from/float64(whole), math.RoundToEven(float64(whole-to)/2)
	radius := max(scale, 1)
	for out := range f.taps {
		centre := (skipped + float64(out) + 0.5) * scale
		first, end := max(int(centre-radius+0.5), 0), min(int(centre+radius+0.5), int(math.Ceil(from)))
		start, total := len(f.weights), 0.0
		for in := first; in < end; in++ {
			weight := max(1-math.Abs(float64(in)+0.5-centre)/radius, 0)
			f.weights = append(f.weights, float32(weight))
			total += weight
		}
		f.taps[out] = tap{first, f.weights[start:]}
		for i := range f.taps[out].weights {
			f.taps[out].weights[i] /= float32(total)
		}
	}
}

func (f *filter) apply(dst, src []float32, channels int) {
	for out, tap := range f.taps {
		window := src[tap.first*channels:]
		if channels == 3 { // three independent sums keep the processor busy
			var r, g, b float32
			for i, weight := range tap.weights {
				p := window[3*i : 3*i+3]
				r, g, b = r+weight*p[0], g+weight*p[1], b+weight*p[2]
			}
			dst[3*out], dst[3*out+1], dst[3*out+2] = r, g, b
			continue
		}
		for c := range channels {
			var sum float32
			for i, weight := range tap.weights {
				sum += weight * window[i*channels+c]
			}
			dst[out*channels+c] = sum
		}
	}
}
