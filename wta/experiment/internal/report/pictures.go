package report

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

const (
	// mostFilters and mostChannels keep a picture small enough to take in.
	mostFilters, mostChannels = 1024, 16
	mostCurves                = 4
	// tileSide is the size, in pixels, that small tiles are enlarged towards.
	tileSide = 48
	gap      = 4
)

// Filters draws a weight that has a filter in each row, up to the first 1,024.
func Filters(weight *graph.Tensor) image.Image {
	var tiles []image.Image
	shape := weight.Shape[1:]
	for filter := range slices.Chunk(weight.Floats, max(graph.Size(shape), 1)) {
		if len(tiles) == mostFilters {
			break
		}
		tiles = append(tiles, Filter(filter, shape))
	}
	return Grid(tiles, int(math.Ceil(math.Sqrt(float64(len(tiles))))))
}

// Filter draws one filter at its own contrast, with zero in the middle.
func Filter(weights []float32, shape []int) image.Image {
	largest := max(slices.Max(weights), -slices.Min(weights))
	return Tile(weights, shape, -largest, largest)
}

// Tile draws values with their channels first, from black at low to white at high.
func Tile(values []float32, shape []int, low, high float32) image.Image {
	channels, width := 1, shape[len(shape)-1]
	if len(shape) > 1 {
		channels = shape[0]
	}
	area := len(values) / channels
	level := func(channel, i int) float64 {
		return min(max((float64(values[channel*area+i])-float64(low))/max(float64(high)-float64(low), 1e-300), 0), 1)
	}
	if len(shape) < 3 && channels <= mostCurves {
		return curves(channels, width, level)
	}
	shade := func(channel, i int) uint8 { return uint8(math.Round(255 * level(channel, i))) }
	height, strips := area/width, min(channels, mostChannels)
	if channels == 3 {
		strips = 1
	}
	zoom := max(tileSide/max(height, width), 1)
	tile := image.NewRGBA(image.Rect(0, 0, width*zoom, height*strips*zoom))
	for y := range tile.Rect.Dy() {
		for x := range tile.Rect.Dx() {
			strip, i := y/zoom/height, y/zoom%height*width+x/zoom
			c := color.RGBA{shade(strip, i), shade(strip, i), shade(strip, i), 255}
			if channels == 3 {
				c.G, c.B = shade(1, i), shade(2, i)
			}
			tile.SetRGBA(x, y, c)
		}
	}
	return tile
}

// Ink returns one of a few colours that stay distinct to colour-blind eyes (Okabe and Ito).
func Ink(i int) color.NRGBA {
	inks := []color.NRGBA{{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255},
		{0, 0, 0, 255}, {230, 159, 0, 255}, {86, 180, 233, 255}}
	return inks[i%len(inks)]
}

// curves draws each channel of a signal as a line.
func curves(channels, length int, level func(channel, i int) float64) image.Image {
	tile := image.NewRGBA(image.Rect(0, 0, min(max(2*tileSide, 2*length), 8*tileSide), tileSide))
	fill(tile, tile.Rect, color.Gray{240})
	fill(tile, image.Rect(0, tileSide/2, tile.Rect.Dx(), tileSide/2+1), color.Gray{200})
	for channel := range channels {
		height := func(x int) int {
			at := float64(x*(length-1)) / float64(tile.Rect.Dx())
			i, share := int(at), at-math.Floor(at)
			return int(math.Round((tileSide - 2) * (1 - (1-share)*level(channel, i) - share*level(channel,
				min(i+1, length-1)))))
		}
		for x := range tile.Rect.Dx() {
			from, to := height(x), height(x+1)
			fill(tile, image.Rect(x, min(from, to), x+1, max(from, to)+2), Ink(channel))
		}
	}
	return tile
}

func fill(dst draw.Image, r image.Rectangle, c color.Color) {
	draw.Draw(dst, r, image.NewUniform(c), image.Point{}, draw.Src)
}

// Grid sets tiles of one size in rows, on white. Any but the first may be nil.
func Grid(tiles []image.Image, columns int) image.Image {
	cell := image.Pt(gap, gap)
	if len(tiles) > 0 {
		cell = cell.Add(tiles[0].Bounds().Size())
	}
	columns = max(columns, 1)
	grid := image.NewRGBA(image.Rect(0, 0, gap+columns*cell.X, gap+(len(tiles)+columns-1)/columns*cell.Y))
	fill(grid, grid.Rect, color.White)
	for i, tile := range tiles {
		if tile == nil {
			continue
		}
		corner := image.Pt(gap+i%columns*cell.X, gap+i/columns*cell.Y)
		draw.Draw(grid, image.Rectangle{corner, corner.Add(tile.Bounds().Size())}, tile, tile.Bounds().Min, draw.Src)
	}
	return grid
}

// PNG encodes a picture that this package drew.
func PNG(picture image.Image) []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, picture) // fails only for an empty picture, or in writing
	return file.Bytes()
}
