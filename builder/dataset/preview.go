package dataset

import (
	"fmt"
	"image"
	"io"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/picture"
	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

// Preview decodes an image file for a person to look at: upright, in its own
// proportions, and shrunk if a side is longer than the given one.
func Preview(path string, side int) (image.Image, error) {
	if side < 1 || side > maxSize {
		return nil, fmt.Errorf("the side must lie between 1 and %d, not %d", maxSize, side)
	}
	named, err := files.Stat(path)
	if err != nil {
		return nil, err
	}
	var preview *image.RGBA
	err = withImage(named[0], func(r *imageReader, content io.ReadSeeker, header picture.Header) error {
		longest := max(header.Width, header.Height, side)
		shape := pixels.Shape{C: 3, H: max(header.Height*side/longest, 1), W: max(header.Width*side/longest, 1)}
		r.values, r.Crop = sized(r.values, shape.Size()), false
		if err := r.Decode(content, header, shape, r.values); err != nil {
			return err
		}
		preview = image.NewRGBA(image.Rect(0, 0, shape.W, shape.H))
		for i := range shape.H * shape.W {
			rgb := r.values[3*i:]
			copy(preview.Pix[4*i:], []byte{byte(rgb[0]), byte(rgb[1]), byte(rgb[2]), 255})
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return preview, nil
}
