package builder

import (
	"cmp"
	"fmt"
	"math"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// Spectrogram turns a sound of shape 1×length into an image of shape
// 1×bands×frames: its power in mel bands, from low to high, on a logarithmic
// scale where the loudest point is 1 and silence is 0. So the sound's loudness
// does not matter. It needs [Options.Rate], and has nothing to learn.
type Spectrogram struct {
	// Bands follows from the rate by default: 32 at 8 kHz, 40 at 16 kHz.
	Bands int
	// Frames is the most frames, 128 by default. Beyond it, neighbours are averaged.
	Frames int
	// Decibels is the range from silence to the loudest point, 60 by default.
	Decibels float64
}

const (
	// A frame spans two hops: 25 ms, the custom for speech, or less at high rates,
	// where the transform's cost would grow with their square.
	hopsPerSecond  = 80
	minHop, maxHop = 16, 256
)

// addTo writes the transform as products with constant matrices. A Conv would
// be shorter, but converters to PyTorch make its weights trainable.
func (s Spectrogram) addTo(d *draft) error {
	name, rate := d.name("spectrogram"), d.model.Input.Rate
	hop := min(max(rate/hopsPerSecond, minHop), maxHop)
	if rate < 1 || len(d.shape) != 2 || d.shape[0] != 1 || d.shape[1] < 2*hop {
		return fmt.Errorf("%s: it needs a sound of one channel, at least %d samples and a known rate, "+
			"not the shape %s at %d Hz", name, 2*hop, graph.FormatShape(d.shape), rate)
	}
	bands := cmp.Or(s.Bands, min(max(int(mel(float64(rate)/2))/512*8, 16), hop))
	if bands < 1 || bands > hop || s.Frames < 0 || !(s.Decibels >= 0 && s.Decibels <= 200) {
		return fmt.Errorf("%s: %+v is out of range: at this rate there are at most %d bands", name, s, hop)
	}
	hops := d.shape[1] / hop
	frames := hops - 1
	merged := (frames-1)/cmp.Or(s.Frames, 128) + 1
	floor := math.Pow(10, -cmp.Or(s.Decibels, 60)/10)

	// node applies an operator to a value, and returns its result.
	node := func(step, op string, attrs graph.Attrs, value string, others ...string) string {
		d.model.Output = value
		return d.append(name+"."+step, op, attrs, others...).Output()
	}
	constant := func(step string, t *graph.Tensor) string { return d.model.AddTensor(name+"."+step, t) }
	integers := func(step string, values ...int64) string {
		return constant(step, &graph.Tensor{Shape: []int{len(values)}, Ints: values})
	}
	scalar := func(step string, value float64) string {
		return d.filled(name+"."+step, graph.Constant, float32(value))
	}
	slice := func(step, value string, axis, from, to int) string {
		return node(step, "Slice", nil, value, integers(step+".from", int64(from)), integers(step+".to", int64(to)),
			integers(step+".axis", int64(axis)))
	}

	x := d.model.Output
	if hops*hop < d.shape[1] {
		x = slice("whole", x, 2, 0, hops*hop)
	}
	x = node("hops", "Reshape", nil, x, integers("hops.shape", 0, int64(hops), int64(hop)))
	x = node("frames", "Concat", graph.Attrs{"axis": 2}, slice("early", x, 1, 0, frames), slice("late", x, 1, 1, hops))
	x = node("spectrum", "MatMul", nil, x, constant("fourier", fourierMatrix(hop)))
	x = node("squares", "Mul", nil, x, x)
	x = node("power", "MatMul", nil, x, constant("mel", melMatrix(hop, bands, rate)))
	x = node("turned", "Transpose", graph.Attrs{"perm": []int{0, 2, 1}}, x)
	x = node("image", "Reshape", nil, x, integers("image.shape", 0, 1, int64(bands), int64(frames)))
	if merged > 1 {
		x = node("merged", "AveragePool",
			graph.Attrs{"kernel_shape": []int{1, merged}, "strides": []int{1, merged}}, x)
	}
	peak := node("peak", "ReduceMax", graph.Attrs{"axes": []int{2, 3}}, x)
	peak = node("floor", "Mul", nil, peak, scalar("range", floor))
	peak = node("divisor", "Add", nil, peak, scalar("tiny", 1e-20)) // for pure silence
	x = node("relative", "Div", nil, x, peak)
	x = node("lifted", "Add", nil, x, scalar("one", 1))
	x = node("log", "Log", nil, x)
	node("scaled", "Mul", nil, x, scalar("scale", 1/math.Log1p(1/floor)))
	d.shape = []int{1, bands, frames / merged}
	return nil
}

// fourierMatrix takes a frame of two hops, under a Hann window, to the cosine
// and the sine part of each frequency from the first above zero.
func fourierMatrix(hop int) *graph.Tensor {
	n := 2 * hop
	t := graph.NewTensor(graph.Constant, n, n)
	for i := range n {
		window := (1 - math.Cos(2*math.Pi*float64(i)/float64(n))) / float64(n)
		for k := range hop {
			sin, cos := math.Sincos(2 * math.Pi * float64(i*(k+1)%n) / float64(n))
			t.Floats[i*n+2*k], t.Floats[i*n+2*k+1] = float32(window*cos), float32(window*sin)
		}
	}
	return t
}

// melMatrix sums the squares of those parts under triangles that are evenly
// spaced in mel. None is narrower than the step between frequencies.
func melMatrix(hop, bands, rate int) *graph.Tensor {
	t := graph.NewTensor(graph.Constant, 2*hop, bands)
	step := float64(rate) / float64(2*hop)
	edge := func(i int) float64 { return hertz(mel(float64(rate)/2) * float64(i) / float64(bands+1)) }
	for band := range bands {
		centre := max(edge(band+1), step)
		below, above := max(centre-edge(band), step), max(edge(band+2)-centre, step)
		for part := range 2 * hop {
			distance := float64(part/2+1)*step - centre
			t.Floats[part*bands+band] = float32(max(0, min(1+distance/below, 1-distance/above)))
		}
	}
	return t
}

func mel(hertz float64) float64 { return 2595 * math.Log10(1+hertz/700) }

func hertz(mel float64) float64 { return 700 * (math.Pow(10, mel/2595) - 1) }
