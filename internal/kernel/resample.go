package kernel

import "math"

type resampleFunc func(dst, src, places *float32, n, channels int, last [4]float32, lastCell [4]int32, steps [2]int)

// fine is the number of places between two pixels. Rounding to them keeps a
// move by whole pixels exact.
const fine = 256

// Resample sets each pixel of dst to an image's value at a place, which is a row
// and a column in places. It interpolates between the four nearest pixels.
// Beyond the image's edges the outermost ones continue.
func Resample(dst, places, image []float32, size Size, channels int) {
	n, row := len(places)/2, size.Cols*channels
	// A cell is the square between four pixels, or in a signal the line between two.
	last := [4]float32{float32(size.Rows - 1), float32(size.Cols - 1)}
	lastCell := [4]int32{int32(max(size.Rows-2, 0)), int32(max(size.Cols-2, 0))}
	down, right := row*boolToInt(size.Rows > 1), channels*boolToInt(size.Cols > 1)
	// The routine writes up to three floats past a pixel, so it leaves the last few to the twin.
	done := 0
	if active.resample != nil && n > 3 {
		done = n - 3
		active.resample(first(dst, n*channels), first(image, size.Rows*row), &places[0], done, channels, last, lastCell,
			[2]int{down, right})
	}
	locate := func(place float32, axis int) (cell int, near, far float32) {
		if !(place > 0) {
			return 0, 1, 0
		}
		place = float32(math.RoundToEven(float64(min(place, last[axis])*fine))) / fine
		cell = min(int(place), int(lastCell[axis]))
		return cell, 1 - (place - float32(cell)), place - float32(cell)
	}
	for i := done; i < n; i++ {
		y, upper, lower := locate(places[2*i], 0)
		x, near, far := locate(places[2*i+1], 1)
		from, pixel := image[y*down+x*right:], dst[i*channels:][:channels]
		for c := range pixel {
			pixel[c] = upper*(near*from[c]+far*from[c+right]) + lower*(near*from[c+down]+far*from[c+down+right])
		}
	}
}
