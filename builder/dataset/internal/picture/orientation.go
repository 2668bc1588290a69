package picture

import (
	"bytes"
	"regexp"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/tiff"
	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

// orientation is the EXIF tag of that name, from 1 (upright) to 8, or 0 where there is none.
type orientation int

// metadata is what may say which way up an image is.
type metadata struct {
	orientation orientation
	xmp         []byte
}

func exifOrientation(exif []byte) orientation {
	if exif == nil {
		return 0
	}
	return orientation(tiff.Orientation(bytes.TrimPrefix(exif, []byte("Exif\x00\x00"))))
}

var xmpOrientation = regexp.MustCompile(`tiff:Orientation(?:="|>)(\d)`)

// settleOrientation asks XMP where EXIF is silent. It takes an image with
// damaged metadata as upright, as viewers do.
func (m *metadata) settleOrientation() {
	if m.orientation == 0 && m.xmp != nil {
		if match := xmpOrientation.FindSubmatch(m.xmp); match != nil {
			m.orientation = orientation(match[1][0] - '0')
		}
	}
	if m.xmp = nil; m.orientation > 8 {
		m.orientation = 1
	}
}

func (o orientation) transposed() bool { return o >= 5 }

// turn writes the stored pixels upright to dst, which has the given shape.
func (o orientation) turn(dst, stored []float32, shape pixels.Shape) {
	mirrorX := o == 2 || o == 3 || o == 6 || o == 7
	mirrorY := o == 3 || o == 4 || o == 7 || o == 8
	for i := range shape.H * shape.W {
		x, y := i%shape.W, i/shape.W
		if mirrorX {
			x = shape.W - 1 - x
		}
		if mirrorY {
			y = shape.H - 1 - y
		}
		from := y*shape.W + x
		if o.transposed() {
			from = x*shape.H + y
		}
		copy(dst[i*shape.C:][:shape.C], stored[from*shape.C:])
	}
}
