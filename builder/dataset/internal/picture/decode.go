package picture

import (
	"image"
	"io"
	"slices"
)

// Decode writes the image that header describes to dst, in the given shape of
// one or three channels. An 8-bit image gives whole numbers.
func (d *Decoder) Decode(file io.ReadSeeker, header Header, shape Shape, dst []float32) (err error) {
	defer recoverDecoder(&err)
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	d.buffered.Reset(file)
	img, _, err := image.Decode(&d.buffered)
	if err != nil {
		return err
	}
	stored, target := shape, dst
	if header.orientation.transposed() {
		stored.H, stored.W = shape.W, shape.H
	}
	if header.orientation > 1 {
		d.turned = sized(d.turned, len(dst))
		target = d.turned
	}
	from, rows := d.rows(img, header)
	d.Resize(target, stored, from, rows)
	if header.orientation > 1 {
		header.orientation.turn(dst, target, shape)
	}
	if !header.Deep {
		Round(dst)
	}
	return nil
}

// Round rounds pixels to whole numbers.
func Round(pixels []float32) {
	for i, p := range pixels {
		pixels[i] = float32(int32(p + 0.5))
	}
}

func (d *Decoder) rows(img image.Image, header Header) (Shape, Rows) {
	bounds := img.Bounds()
	if header.format == "gif" {
		// The first frame may cover only a part of the screen.
		bounds = image.Rect(0, 0, header.Width, header.Height)
	}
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
		d.ycbcr.reset(img, header.format == "webp")
		return shape, d.ycbcr.read
	case *image.NYCbCrA:
		d.ycbcr.reset(&img.YCbCr, true)
		background := backgroundOf(img)
		return shape, func(y int, row []float32) {
			d.ycbcr.read(y, row)
			for i := range row {
				row[i] = background + (row[i]-background)*float32(img.A[y*img.AStride+i/3])/255
			}
		}
	}
	general := img.(image.RGBA64Image) // true of all that the decoders return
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

// sized returns a buffer of n values, which is the given one if that suffices.
func sized[T any](buffer []T, n int) []T { return slices.Grow(buffer[:0], n)[:n] }
