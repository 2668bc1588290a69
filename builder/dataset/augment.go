package dataset

import (
	"math"
	"math/rand/v2"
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
	// of a letter or a road sign, so it is never a default.
	Flip bool `json:"flip,omitempty"`
	// Turn rotates a square image by any number of quarter turns, and another
	// by half turns: for views that have no up, as from a satellite.
	Turn bool `json:"turn,omitempty"`
	// Gain multiplies a signal by e to the power of a number within ±Gain.
	Gain float64 `json:"gain,omitempty"`
}

// knots is the side of the mesh that says where each pixel comes from.
const knots = 4

type point struct{ y, x float32 }

// Apply writes a changed copy of src, a sample of the given shape, to dst.
func (a Augment) Apply(dst, src []float32, shape []int, random *rand.Rand) {
	channels, width := shape[0], shape[len(shape)-1]
	height := len(src) / (channels * width)
	resample(dst, src, channels, height, width, a.mesh(height, width, random))
	if a.Tint > 0 {
		a.tint(dst, channels, random)
	}
	if a.Gain > 0 {
		gain := float32(math.Exp(within(random, a.Gain)))
		for i := range dst[:len(src)] {
			dst[i] *= gain
		}
	}
	if a.Erase > 0 {
		a.erase(dst, channels, height, width, random)
	}
}

func within(random *rand.Rand, most float64) float64 { return most * (2*random.Float64() - 1) }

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

// resample interpolates src at the places that the mesh gives. Beyond its
// edges the outermost pixels continue.
func resample(dst, src []float32, channels, height, width int, mesh [knots][knots]point) {
	lerp := func(a, b point, t float32) point { return point{a.y + t*(b.y-a.y), a.x + t*(b.x-a.x)} }
	// Coordinates are in 256ths of a pixel, which keeps whole shifts exact.
	const unit = 256
	row := width * channels
	stepY, stepX := float32(knots-1)/float32(max(height-1, 1)), float32(knots-1)/float32(max(width-1, 1))
	for y := range height {
		var line [knots]point
		i := min(int(float32(y)*stepY), knots-2)
		for j := range line {
			line[j] = lerp(mesh[i][j], mesh[i+1][j], float32(y)*stepY-float32(i))
		}
		for x := range width {
			j := min(int(float32(x)*stepX), knots-2)
			p := lerp(line[j], line[j+1], float32(x)*stepX-float32(j))
			fineY, fineX := uint(min(max(int(p.y*unit+0.5), 0), (height-1)*unit)),
				uint(min(max(int(p.x*unit+0.5), 0), (width-1)*unit))
			at, down, right := int(fineY/unit)*row+int(fineX/unit)*channels, row*min(int(fineY%unit), 1),
				channels*min(int(fineX%unit), 1)
			ty, tx := float32(int(fineY%unit))*(1./unit), float32(int(fineX%unit))*(1./unit)
			out := dst[y*row+x*channels:][:channels]
			for c := range out {
				top := src[at+c] + tx*(src[at+c+right]-src[at+c])
				bottom := src[at+c+down] + tx*(src[at+c+down+right]-src[at+c+down])
				out[c] = top + ty*(bottom-top)
			}
		}
	}
}

func mean(values []float32) float32 {
	var sum float32
	for _, v := range values {
		sum += v
	}
	return sum / float32(len(values))
}

func (a Augment) tint(sample []float32, channels int, random *rand.Rand) {
	contrast, saturation := float32(1+within(random, a.Tint)), float32(1+within(random, a.Tint))
	offset := mean(sample)*(1-contrast) + float32(within(random, a.Tint/4))
	for ; len(sample) > 0; sample = sample[channels:] {
		grey := mean(sample[:channels])
		for c, v := range sample[:channels] {
			sample[c] = (grey+saturation*(v-grey))*contrast + offset
		}
	}
}

func (a Augment) erase(sample []float32, channels, height, width int, random *rand.Rand) {
	span := func(side int) (lo, hi int) {
		length := min(side, int(math.Ceil(a.Erase*float64(side)*(1+random.Float64())/2)))
		lo = random.IntN(side - length + 1)
		return lo, lo + length
	}
	top, bottom := span(height)
	left, right := span(width)
	fill := mean(sample)
	for y := top; y < bottom; y++ {
		for i := (y*width + left) * channels; i < (y*width+right)*channels; i++ {
			sample[i] = fill
		}
	}
}
