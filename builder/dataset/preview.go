package dataset

import (
	"cmp"
	"fmt"
	"image"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/picture"
	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

// Preview decodes an image file for a person to look at: upright, in its own
// proportions, and shrunk if a side is longer than the given one. It shows the
// first three bands, and an image of more than 8 bits at its own contrast.
func Preview(path string, side int) (image.Image, error) {
	if side < 1 || side > maxSize {
		return nil, fmt.Errorf("the side must lie between 1 and %d, not %d", maxSize, side)
	}
	named, err := files.Stat(path)
	if err != nil {
		return nil, err
	}
	var preview *image.RGBA
	err = withImage(named[0], false, func(r *imageReader, header picture.Header) error {
		longest := max(header.Width, header.Height, side)
		shape := pixels.Shape{C: 3, H: max(header.Height*side/longest, 1), W: max(header.Width*side/longest, 1)}
		r.values = pixels.Sized(r.values, shape.Size())
		if _, err := r.Decode(r.values, picture.Target{Shape: shape, Signal: true}); err != nil {
			return err
		}
		var black, white float32 = 0, 255
		if header.Deep {
			black, white = slices.Min(r.values), slices.Max(r.values)
		}
		preview = image.NewRGBA(image.Rect(0, 0, shape.W, shape.H))
		for i, value := range r.values {
			preview.Pix[i/3*4+i%3], preview.Pix[i/3*4+3] = byte((value-black)/cmp.Or(white-black, 1)*255+0.5), 255
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return preview, nil
}
