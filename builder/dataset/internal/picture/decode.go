package picture

import (
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

// maxLoss is the share of its picture that a file may lack, as one does that ends a little early.
const maxLoss = 0.1

// Target is what a model takes.
type Target struct {
	pixels.Shape
	// Crop is that of [pixels.Resizer].
	Crop bool
	// Signal takes Deep images in their own units, in any range.
	Signal bool
}

// Result describes the values that an image gave.
type Result struct {
	// White is what the values are to be divided by.
	White float32
	// Remarks complete the sentence "In this image, ...", on what was left out or made up.
	Remarks []string
}

// source is an image as stored, ready to be read row by row.
type source struct {
	// shape is that of the full image. Rows are of one that is smaller by reduction.
	shape     pixels.Shape
	reduction int
	rows      pixels.Rows
	// finish reports on the rows that were read.
	finish func() (Result, error)
}

// Decode writes the open image to dst, channels last.
func (d *Decoder) Decode(dst []float32, to Target) (_ Result, err error) {
	defer recoverDecoder(&err)
	stored, target, turn := to, dst, d.header.orientation
	if turn.transposed() {
		stored.H, stored.W = to.W, to.H
	}
	if turn > 1 {
		d.turned = pixels.Sized(d.turned, len(dst))
		target = d.turned
	}
	if to.C != 1 && to.C != 3 && to.C > d.header.Bands || to.C == 2 && d.tiff == nil {
		return Result{}, fmt.Errorf("%d bands are needed, and the image has %d", to.C, d.header.Bands)
	}
	from, err := d.format.decode(d, stored)
	if err != nil {
		return Result{}, err
	}
	d.resizer.Crop = to.Crop
	d.resizer.ResizeReduced(target, stored.Shape, from.shape, from.reduction, from.rows)
	if turn > 1 {
		turn.turn(dst, target, to.Shape)
	}
	result, err := from.finish()
	if inOwnUnits := to.Signal && d.header.Deep; inOwnUnits && d.tiff != nil {
		result.White = 1
	} else if inOwnUnits {
		result.White /= math.MaxUint16
	}
	return result, err
}

// Footprint estimates the bytes that decoding the open image takes.
func (d *Decoder) Footprint(to pixels.Shape) int64 {
	if d.heif != nil {
		size := d.heif.leastFor(to).size
		return int64(size.X) * int64(size.Y) * heifPixelBytes
	}
	h, perPixel := d.header, 8
	if h.Deep {
		perPixel = max(perPixel, 4*h.Bands)
	} else if h.reducible && reductionFor(pixels.Shape{H: h.Height, W: h.Width}, to) == 8 {
		perPixel = 2
	}
	return int64(h.Width) * int64(h.Height) * int64(max(perPixel, h.Bands-1))
}

// whole adapts a decoder that takes a whole file and gives a whole image.
func whole(decode func(file []byte) (image.Image, pixels.Origin, error)) func(*Decoder, Target) (source, error) {
	return func(d *Decoder, _ Target) (source, error) {
		file, err := d.read(d.file.Size())
		if err != nil {
			return source{}, err
		}
		img, origin, err := decode(file)
		if err != nil {
			return source{}, err
		}
		return d.sourceOf(img, origin), nil
	}
}

func (d *Decoder) sourceOf(img image.Image, origin pixels.Origin, remarks ...string) source {
	shape, rows := d.resizer.Rows(img, origin)
	return source{shape, 1, rows, func() (Result, error) { return Result{255, remarks}, nil }}
}

// checkLoss refuses a picture of which too large a share is missing.
func checkLoss(share float64) error {
	if share > maxLoss {
		return fmt.Errorf("the image is damaged: %.0f%% of its picture is missing", 100*share)
	}
	return nil
}

// padded returns data of the given size, with zeros for what little it lacks.
func padded(data []byte, size int) ([]byte, error) {
	if err := checkLoss(1 - float64(len(data))/float64(size)); err != nil {
		return nil, err
	}
	return append(slices.Clip(data), make([]byte, max(size-len(data), 0))...), nil
}
