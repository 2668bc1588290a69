package dataset

import (
	"math"
	"math/rand/v2"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// knots is the side of the mesh that says where each pixel comes from.
const knots = 4

type point struct{ y, x float32 }

// mesh returns the source of each knot of an even mesh over the sample.
func (a Augment) mesh(height, width int, random *rand.Rand) (mesh [knots][knots]point) {
	h, w := float64(height-1), float64(width-1)
	shiftY, shiftX := math.Round(within(random, a.Shift*h)), math.Round(within(random, a.Shift*w))
	sin, cos := math.Sincos(within(random, a.Rotate*math.Pi/180))
	scaleY, scaleX, shear := 1+within(random, a.Stretch), 1+within(random, a.Stretch), within(random, a.Stretch)
	if a.Flip && random.IntN(2) == 0 {
		scaleX = -scaleX
	}
	if a.Turn {
		quarters := random.IntN(4)
		if height != width {
			quarters &^= 1
		}
		for range quarters {
			sin, cos = cos, -sin
		}
	}
	for i := range mesh {
		for j := range mesh[i] {
			y := (float64(i)/(knots-1) - 0.5) * h * scaleY
			x := (float64(j)/(knots-1)-0.5)*w*scaleX + shear*y
			mesh[i][j] = point{
				float32(h/2 + cos*y + sin*x + shiftY + within(random, a.Warp*h)),
				float32(w/2 + cos*x - sin*y + shiftX + within(random, a.Warp*w)),
			}
		}
	}
	return mesh
}

// between returns the knot before one of n pixels, and the share of the way to the next.
func between(pixel, n int) (knot int, share float32) {
	place := float32(pixel*(knots-1)) / float32(max(n-1, 1))
	knot = min(int(place), knots-2)
	return knot, place - float32(knot)
}

// move interpolates src at the places that the mesh gives.
func (c *canvas) move(dst, src []float32, mesh *[knots][knots]point) {
	// A line holds the place of each column along one row of knots.
	width := 2 * c.Cols
	lines, places := kernel.Grow(&c.lines, knots*width), kernel.Grow(&c.places, c.Rows*width)
	for x := range c.Cols {
		j, t := between(x, c.Cols)
		for i := range mesh {
			a, b := mesh[i][j], mesh[i][j+1]
			lines[i*width+2*x], lines[i*width+2*x+1] = a.y+t*(b.y-a.y), a.x+t*(b.x-a.x)
		}
	}
	for y := range c.Rows {
		i, t := between(y, c.Rows)
		kernel.Blend(places[y*width:][:width], 1-t, lines[i*width:], t, lines[(i+1)*width:])
	}
	kernel.Resample(dst, places, src, c.Size, c.channels)
}
