package dataset

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// Augment describes random changes to a sample that leave its class alone.
// Each number is the largest change; the zero value changes nothing.
type Augment struct {
	// Shift moves the sample by whole pixels, up to this share of its side.
	Shift float64 `json:"shift,omitempty"`
	// Rotate is in degrees.
	Rotate float64 `json:"rotate,omitempty"`
	// Stretch scales each axis, and shears, by this share.
	Stretch float64 `json:"stretch,omitempty"`
	// Warp bends the sample smoothly, by this share of its side.
	Warp float64 `json:"warp,omitempty"`
	// Tint scales the contrast and the saturation, and shifts the brightness.
	Tint float64 `json:"tint,omitempty"`
	// Erase covers a rectangle, up to this share of each side, with the
	// sample's mean.
	Erase float64 `json:"erase,omitempty"`
	// Flip mirrors half of the samples left to right. That changes the class
	// of a letter or a road sign, so the default recipe checks it on the labels.
	Flip bool `json:"flip,omitempty"`
	// Turn rotates a square image by any number of quarter turns, and another
	// by half turns: for views that have no up, as from a satellite.
	Turn bool `json:"turn,omitempty"`
	// Gain multiplies a signal by e to the power of a number within ±Gain.
	Gain float64 `json:"gain,omitempty"`
}

// canvas is the working memory for changing samples of one shape.
type canvas struct {
	kernel.Size
	channels int

	lines, places, moved []float32
	pixels, colours      kernel.Offsets
	mixing               kernel.Panels
	offset, sums         []float32
}

var canvases sync.Pool

func takeCanvas(size kernel.Size, channels int) *canvas {
	if c, _ := canvases.Get().(*canvas); c != nil && c.Size == size && c.channels == channels {
		return c
	}
	return &canvas{Size: size, channels: channels, pixels: kernel.Strided(size.Rows*size.Cols, channels),
		colours: kernel.Strided(channels, 1)}
}

// Apply writes a changed copy of src, a sample of the given shape, to dst.
func (a Augment) Apply(dst, src []float32, shape []int, random *rand.Rand) {
	channels, width := shape[0], shape[len(shape)-1]
	c := takeCanvas(kernel.Size{Rows: len(src) / (channels * width), Cols: width}, channels)
	defer canvases.Put(c)
	dst, mesh := dst[:len(src)], a.mesh(c.Rows, c.Cols, random)
	if a.Tint > 0 {
		c.move(kernel.Grow(&c.moved, len(src)), src, &mesh)
		c.tint(dst, c.moved, a.Tint, random)
	} else {
		c.move(dst, src, &mesh)
	}
	if a.Gain > 0 {
		kernel.Scale(dst, float32(math.Exp(within(random, a.Gain))), dst)
	}
	if a.Erase > 0 {
		c.erase(dst, a.Erase, random)
	}
}

func within(random *rand.Rand, most float64) float64 { return most * (2*random.Float64() - 1) }

func mean(values []float32) float32 {
	var sum float32
	for _, v := range values {
		sum += v
	}
	return sum / float32(len(values))
}

// mean is the mean of a whole sample, added up a row of vectors at a time.
func (c *canvas) mean(values []float32) float32 {
	const width = 128
	sums, rest := kernel.Grow(&c.sums, width), len(values)%width
	clear(sums[copy(sums, values[:rest]):])
	kernel.Accumulate(kernel.Size{Rows: len(values) / width, Cols: width}, kernel.Row(sums),
		kernel.Rows(values[rest:], width))
	return mean(sums) * width / float32(len(values))
}

// tint moves each pixel from its grey by the saturation, and from the sample's
// mean by the contrast. Together they are one matrix that mixes the channels.
func (c *canvas) tint(dst, src []float32, most float64, random *rand.Rand) {
	contrast, saturation := float32(1+within(random, most)), float32(1+within(random, most))
	offset := c.mean(src)*(1-contrast) + float32(within(random, most/4))
	c.mixing.Resize(c.channels, c.channels)
	row := kernel.Grow(&c.offset, c.channels)
	for channel := range row {
		fill(row, contrast*(1-saturation)/float32(c.channels))
		row[channel] += contrast * saturation
		c.mixing.Pack(channel, 1, kernel.Row(row))
	}
	fill(c.offset, offset)
	p := kernel.Product{C: kernel.Rows(dst, c.channels), A: src, Rows: c.pixels, Cols: c.colours, B: &c.mixing,
		Bias: c.offset}
	p.Run()
}

func (c *canvas) erase(sample []float32, most float64, random *rand.Rand) {
	span := func(side int) (lo, hi int) {
		length := min(side, int(math.Ceil(most*float64(side)*(1+random.Float64())/2)))
		lo = random.IntN(side - length + 1)
		return lo, lo + length
	}
	top, bottom := span(c.Rows)
	left, right := span(c.Cols)
	hole, size := kernel.Rows(sample, c.Cols*c.channels).From(top, left*c.channels), (right-left)*c.channels
	fill(hole.Data[:size], c.mean(sample))
	kernel.Copy(kernel.Size{Rows: bottom - top, Cols: size}, hole, kernel.Row(hole.Data))
}

func fill(values []float32, v float32) {
	for i := range values {
		values[i] = v
	}
}
