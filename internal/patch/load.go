package patch

import "github.com/wtaonnx/wtaonnx/internal/kernel"

// Load returns the pixels that a band reads: a part of images itself or, where
// windows reach outside, a copy in scratch with a border of fill.
func (g *Grid) Load(b Band, images []float32, scratch *[]float32, fill float32) []float32 {
	if !g.padded {
		return images[b.Image*g.imageStep+b.Row*g.Stride.Y*g.Pitch:]
	}
	band := kernel.Grow(scratch, g.Size())
	filled := 0
	g.overlap(b, func(size kernel.Size, inImages, inBand int) {
		kernel.Copy(size, kernel.Rows(band[inBand:], g.Pitch), kernel.Rows(images[inImages:], g.In.X*g.Channels))
		for row := range size.Rows {
			start := inBand + row*g.Pitch
			set(band[filled:start], fill)
			filled = start + size.Cols
		}
	})
	set(band[filled:], fill)
	return band
}

// Size returns the number of floats in the largest loaded band.
func (g *Grid) Size() int {
	return (g.Largest.Images-1)*g.imageStep + g.Cover(XY{g.Largest.Rows, 1}).Y*g.Pitch
}

// Span returns where a band's whole images lie among all.
func (g *Grid) Span(b Band) (lo, hi int) {
	size := g.In.Area() * g.Channels
	return b.Image * size, (b.Image + b.Images) * size
}

// AddTo lets add increase the pixels that a band reads, laid out as Load gives them.
// Bands share pixels, so they must come from EachByImage.
func (g *Grid) AddTo(b Band, images []float32, scratch *[]float32, add func(band []float32)) {
	if !g.padded {
		add(g.Load(b, images, nil, 0))
		return
	}
	band := kernel.Grow(scratch, g.Size())
	clear(band)
	add(band)
	g.AddBack(b, images, band, g.Channels)
}

// AddBack adds a buffer laid out like a loaded band to the pixels it stands for.
// It adds n channels, from the one at which both slices start.
func (g *Grid) AddBack(b Band, images, band []float32, n int) {
	g.overlap(b, func(size kernel.Size, inImages, inBand int) {
		to, from := kernel.Rows(images[inImages:], g.In.X*g.Channels), kernel.Rows(band[inBand:], g.Pitch)
		if n == g.Channels {
			kernel.Accumulate(size, to, from)
			return
		}
		for row := range size.Rows {
			kernel.Accumulate(kernel.Size{Rows: size.Cols / g.Channels, Cols: n},
				kernel.Rows(to.From(row, 0).Data, g.Channels), kernel.Rows(from.From(row, 0).Data, g.Channels))
		}
	})
}

// overlap visits the rectangle that each of a band's images shares with it.
func (g *Grid) overlap(b Band, visit func(size kernel.Size, inImages, inBand int)) {
	cover := g.Cover(XY{b.Rows, g.Out.X})
	corner := XY{b.Row*g.Stride.Y - g.Pad.Y, -g.Pad.X}
	from := XY{max(corner.Y, 0), max(corner.X, 0)}
	size := kernel.Size{Rows: min(corner.Y+cover.Y, g.In.Y) - from.Y,
		Cols: (min(corner.X+cover.X, g.In.X) - from.X) * g.Channels}
	for i := 0; i < b.Images && size.Rows > 0 && size.Cols > 0; i++ {
		visit(size, (((b.Image+i)*g.In.Y+from.Y)*g.In.X+from.X)*g.Channels,
			i*g.imageStep+g.Offset(XY{from.Y - corner.Y, from.X - corner.X}))
	}
}

func set(s []float32, v float32) {
	if v == 0 {
		clear(s)
		return
	}
	for i := range s {
		s[i] = v
	}
}
