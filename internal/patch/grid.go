// Package patch walks the windows of channels-last images.
//
// A [Grid] cuts the window positions into bands small enough to stay in cache,
// pads each band as it is reached, and describes its windows by tables of
// offsets, which is how package kernel reads them.
package patch

import (
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// XY is a size or distance in rows and columns.
type XY struct{ Y, X int }

// One is the size of a single pixel.
var One = XY{1, 1}

// Area returns the number of pixels in a size.
func (s XY) Area() int { return s.Y * s.X }

// Geometry places windows on a batch of images.
type Geometry struct {
	Images, Channels int
	// In is an image's size, and Out the number of window positions.
	In, Out XY
	// Kernel is the number of taps in a window, which lie Dilation apart.
	Kernel, Dilation, Stride XY
	// Pad is how far the first window starts above and left of the image.
	Pad XY
}

// Cover returns the size of the area that the given number of positions read.
func (g Geometry) Cover(out XY) XY {
	return XY{
		(out.Y-1)*g.Stride.Y + (g.Kernel.Y-1)*g.Dilation.Y + 1,
		(out.X-1)*g.Stride.X + (g.Kernel.X-1)*g.Dilation.X + 1,
	}
}

// Grid is a Geometry cut into bands.
type Grid struct {
	Geometry
	// Largest is the biggest band. Tables made for it serve the others, which
	// use their first entries.
	Largest Band
	// Pitch is the distance between the rows of a loaded band.
	Pitch int

	rowMultiple int
	imageStep   int
	padded      bool
}

// Band is some rows of positions in one image, or all rows in several.
// Where threads share a band, each has a Slice of the work on it.
type Band struct{ Image, Images, Row, Rows, Slice int }

// NewGrid makes bands of about the given number of positions. Their rows come
// in multiples of rowMultiple, which must divide g.Out.Y.
func NewGrid(g Geometry, positions, rowMultiple int) *Grid {
	grid := &Grid{Geometry: g, rowMultiple: rowMultiple}
	units := g.Out.Y / rowMultiple
	bands := kernel.CeilDiv(units, max(1, positions/(g.Out.X*rowMultiple)))
	grid.Largest = Band{Images: min(g.Images, max(1, positions/g.Out.Area())),
		Rows: kernel.CeilDiv(units, bands) * rowMultiple}
	cover := g.Cover(g.Out)
	grid.padded = g.Pad != XY{} || cover.Y > g.In.Y || cover.X > g.In.X
	if !grid.padded {
		cover = g.In
	}
	grid.Pitch = cover.X * g.Channels
	grid.imageStep = cover.Y * grid.Pitch
	return grid
}

// Positions returns the number of window positions in a band.
func (g *Grid) Positions(b Band) int { return b.Images * b.Rows * g.Out.X }

// Each calls body for every slice of every band, on all threads. The number of slices
// must divide theirs, and a part has the slice that is its remainder.
func (g *Grid) Each(pool *parallel.Pool, slices int, body func(part int, b Band)) {
	g.share(pool, g.rowMultiple, slices, body)
}

// EachByImage is like Each, but one thread gets all the bands of an image.
func (g *Grid) EachByImage(pool *parallel.Pool, slices int, body func(part int, b Band)) {
	g.share(pool, g.Out.Y, slices, body)
}

func (g *Grid) share(pool *parallel.Pool, rows, slices int, body func(part int, b Band)) {
	units := g.Images * g.Out.Y / rows
	teams := min(units, pool.Threads()/slices)
	pool.Split(teams*slices, func(part, _, _ int) {
		team := part / slices
		g.walk(part, part%slices, team*units/teams*rows, (team+1)*units/teams*rows, body)
	})
}

// walk covers a range of rows, counted through all images.
func (g *Grid) walk(part, slice, row, end int, body func(part int, b Band)) {
	for row < end {
		b := Band{Image: row / g.Out.Y, Images: 1, Row: row % g.Out.Y, Slice: slice}
		b.Rows = min(g.Largest.Rows, g.Out.Y-b.Row, end-row)
		if b.Rows == g.Out.Y {
			left := (end - row) / g.Out.Y
			b.Images = kernel.CeilDiv(left, kernel.CeilDiv(left, g.Largest.Images))
		}
		body(part, b)
		row += b.Images * b.Rows
	}
}

// Corners returns where, in a loaded band, every step-th window starts.
func (g *Grid) Corners(step XY) kernel.Offsets {
	rows, cols := g.Largest.Rows/step.Y, g.Out.X/step.X
	return kernel.NewOffsets(g.Largest.Images*rows*cols, func(i int) int {
		return i/(rows*cols)*g.imageStep +
			g.Offset(XY{i / cols % rows * step.Y * g.Stride.Y, i % cols * step.X * g.Stride.X})
	})
}

// Offset returns the distance, in a loaded band, to the pixel that lies d away.
func (g *Grid) Offset(d XY) int { return d.Y*g.Pitch + d.X*g.Channels }

// Taps returns the offsets from a window's corner of its first few channels,
// in the order row, column, channel.
func (g *Grid) Taps(channels int) kernel.Offsets {
	return kernel.NewOffsets(g.Kernel.Area()*channels, func(i int) int {
		tap := i / channels
		return g.Offset(XY{tap / g.Kernel.X * g.Dilation.Y, tap % g.Kernel.X * g.Dilation.X}) + i%channels
	})
}

// Runs returns the starts and the length of the contiguous parts of a window.
func (g *Grid) Runs() (starts kernel.Offsets, length int) {
	if g.Dilation.X > 1 {
		return g.Taps(1), g.Channels
	}
	return kernel.Strided(g.Kernel.Y, g.Dilation.Y*g.Pitch), g.Kernel.X * g.Channels
}
