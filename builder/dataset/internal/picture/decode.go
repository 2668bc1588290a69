package picture

import (
	"image"
	"io"
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

// Decode writes the image that header describes to dst, in the given shape of
// one or three channels. An 8-bit image gives whole numbers.
func (d *Decoder) Decode(file io.ReadSeeker, header Header, shape pixels.Shape, dst []float32) (err error) {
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
		d.turned = slices.Grow(d.turned[:0], len(dst))[:len(dst)]
		target = d.turned
	}
	origin := pixels.Origin{StudioRange: header.format == "webp"}
	if header.format == "gif" { // the first frame may cover only a part of the screen
		origin.Screen = image.Rect(0, 0, header.Width, header.Height)
	}
	d.Prepare(target, stored, img, origin)
	if header.orientation > 1 {
		header.orientation.turn(dst, target, shape)
	}
	if !header.Deep {
		pixels.Round(dst)
	}
	return nil
}
