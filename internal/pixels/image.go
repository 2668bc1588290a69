// Package pixels turns a decoded image into a sample, the same way in training
// and in classifying. It reads no files.
package pixels

import (
	"cmp"
	"image"
	"image/color"
	"image/draw"
	"slices"
)

// Origin is what an image's file says that the image does not. The zero value suits most.
type Origin struct {
	// Screen is the whole picture, where the image covers only a part of it.
	Screen image.Rectangle
	// StudioRange is set where luma runs from 16 to 235, as in WebP.
	StudioRange bool
	// Matrix is the number in ITU-T H.273 of the way from YCbCr to RGB. Any that is not known is taken as JPEG's.
	Matrix int
}

// Prepare writes an image to dst in the given shape, in levels from 0 to 255.
func (r *Resizer) Prepare(dst []float32, to Shape, img image.Image, origin Origin) {
	from, rows := r.Rows(img, origin)
	r.Resize(dst, to, from, rows)
}

// Deep reports whether a colour model has 16 bits a channel, which are not rounded to levels.
func Deep(model color.Model) bool {
	return model == color.Gray16Model || model == color.RGBA64Model || model == color.NRGBA64Model
}

// Round rounds pixels to whole numbers.
func Round(pixels []float32) {
	for i, p := range pixels {
		pixels[i] = float32(int32(p + 0.5))
	}
}

// Rows reads an image in levels from 0 to 255, laid on a background if it is transparent.
func (r *Resizer) Rows(img image.Image, origin Origin) (Shape, Rows) {
	bounds := cmp.Or(origin.Screen, img.Bounds())
	shape := Shape{3, bounds.Dy(), bounds.Dx()}
	switch img := img.(type) {
	case *image.Gray:
		shape.C = 1
		return shape, func(y int, row []float32) {
			for x, p := range img.Pix[y*img.Stride:][:len(row)] {
				row[x] = float32(p)
			}
		}
	case *image.YCbCr:
		r.ycbcr.reset(img, origin)
		return shape, r.ycbcr.read
	case *image.NYCbCrA:
		r.ycbcr.reset(&img.YCbCr, Origin{StudioRange: true})
		background := backgroundOf(img)
		return shape, func(y int, row []float32) {
			r.ycbcr.read(y, row)
			for i := range row {
				row[i] = background + (row[i]-background)*float32(img.A[y*img.AStride+i/3])/255
			}
		}
	}
	general, ok := img.(image.RGBA64Image)
	if !ok {
		copied := image.NewRGBA64(bounds)
		draw.Draw(copied, bounds, img, bounds.Min, draw.Src)
		general = copied
	}
	background := backgroundOf(general)
	return shape, func(y int, row []float32) {
		for x := range shape.W {
			p := general.RGBA64At(bounds.Min.X+x, bounds.Min.Y+y) // premultiplied by alpha
			behind := background * float32(0xffff-p.A) / 0xffff
			row[3*x], row[3*x+1], row[3*x+2] = float32(p.R)/257+behind, float32(p.G)/257+behind, float32(p.B)/257+behind
		}
	}
}

// nearWhite is the level from which ink would vanish on white.
const nearWhite = 240

// backgroundOf returns white, or black if everything visible is nearly white.
func backgroundOf(img image.RGBA64Image) float32 {
	bounds := img.Bounds()
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			if p := img.RGBA64At(x, y); 255*(int(min(p.R, p.G, p.B))+1) < nearWhite*int(p.A) {
				return 255
			}
		}
	}
	return 0
}

// Sized returns a buffer of n values, which is the given one if that suffices.
func Sized[T any](buffer []T, n int) []T { return slices.Grow(buffer[:0], n)[:n] }
