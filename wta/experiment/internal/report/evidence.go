package report

import (
	"context"
	"image"
	"image/color"
	"slices"

	"golang.org/x/image/draw"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// covered is a sample, and then the same with one window after another hidden. Windows are counted in cells.
type covered struct {
	sample, background []float32
	shape              []int
	sides, cells       image.Point
	windows            []image.Rectangle
}

func cover(sample []float32, shape []int) covered {
	sides, cells := image.Pt(graph.Size(shape[1:]), 1), image.Pt(24, 1)
	if len(shape) > 2 {
		sides, cells = image.Pt(shape[len(shape)-1], graph.Size(shape[1:len(shape)-1])), image.Pt(6, 6)
	}
	cells = image.Pt(min(cells.X, sides.X), min(cells.Y, sides.Y))
	windows := []image.Rectangle{{}}
	for y := range max(cells.Y-1, 1) {
		for x := range max(cells.X-1, 1) {
			windows = append(windows, image.Rect(x, y, x+2, y+2))
		}
	}
	return covered{sample, medians(sample, shape[0]), shape, sides, cells, windows}
}

func (c covered) Len() int { return len(c.windows) }

func (c covered) SampleShape() []int { return c.shape }

func (c covered) Read(window int, dst []float32) error {
	copy(dst, c.sample)
	for i := range c.sides.X * c.sides.Y {
		if image.Pt(i%c.sides.X*c.cells.X/c.sides.X, i/c.sides.X*c.cells.Y/c.sides.Y).In(c.windows[window]) {
			copy(dst[i*c.shape[0]:], c.background)
		}
	}
	return nil
}

// evidence maps how much each part of a sample speaks for the class given and against the true one. It needs
// nothing of a network but its outputs.
func evidence(ctx context.Context, network *builder.Network, c covered, given, truth int) (*image.Alpha, error) {
	logits, err := network.RunSet(ctx, c)
	if err != nil {
		return nil, err
	}
	heat := image.NewAlpha(image.Rectangle{Max: c.cells})
	rows := slices.Collect(slices.Chunk(logits, network.OutputSize()))
	lead := func(view int) float32 { return rows[view][given] - rows[view][truth] }
	// A cell counts for the mean fall over the windows that hide it.
	falls := make([]float32, len(heat.Pix))
	for cell := range falls {
		var sum, count float32
		for i, w := range c.windows {
			if image.Pt(cell%c.cells.X, cell/c.cells.X).In(w) {
				sum, count = sum+lead(0)-lead(i), count+1
			}
		}
		falls[cell] = max(sum/count, 0)
	}
	for cell, fall := range falls {
		share := fall / max(slices.Max(falls), 0.2) // a logit that hardly moves is no evidence
		heat.Pix[cell] = uint8(200 * share * share)
	}
	return heat, nil
}

// medians returns each channel's, which for an object on a plain ground is that ground.
func medians(sample []float32, channels int) []float32 {
	middle := make([]float32, channels)
	for c := range middle {
		var values []float32
		for i := c; i < len(sample); i += channels {
			values = append(values, sample[i])
		}
		slices.Sort(values)
		middle[c] = values[len(values)/2]
	}
	return middle
}

// beside puts next to a picture a grey copy of it, tinted by a map. A long signal gets it underneath.
func beside(picture, heat image.Image) image.Image {
	bounds := picture.Bounds()
	grey, tinted, mask := image.NewGray(bounds), image.NewRGBA(bounds), image.NewAlpha(bounds)
	draw.Draw(grey, bounds, picture, bounds.Min, draw.Src)
	draw.Draw(tinted, bounds, grey, bounds.Min, draw.Src)
	draw.BiLinear.Scale(mask, bounds, heat, heat.Bounds(), draw.Src, nil)
	draw.DrawMask(tinted, bounds, image.NewUniform(color.RGBA{255, 120, 0, 255}), image.Point{}, mask, bounds.Min,
		draw.Over)
	columns := 2
	if bounds.Dx() >= 2*bounds.Dy() {
		columns = 1
	}
	return Grid([]image.Image{picture, tinted}, columns)
}
