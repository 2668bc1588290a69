package picture

import (
	"bufio"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/gif" // These imports give image.Decode its formats.
	_ "image/jpeg"
	_ "image/png"
	"io"

	"github.com/bep/imagemeta"
	_ "golang.org/x/image/bmp"
	_ "golang.org/x/image/tiff"
	_ "golang.org/x/image/webp"

	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

// MaxPixels is the size of the largest image that is decoded.
const MaxPixels = 1 << 28

// densest bounds the pixels that a byte of each format can describe. TIFF and
// WebP have no useful bound.
var densest = map[string]int64{"bmp": 8, "jpeg": 1024, "gif": 4096, "png": 8 * 1032}

var exifFormats = map[string]imagemeta.ImageFormat{
	"jpeg": imagemeta.JPEG, "png": imagemeta.PNG, "tiff": imagemeta.TIFF, "webp": imagemeta.WebP,
}

// Header describes an image without its pixels.
type Header struct {
	// Width and Height are those of the upright image.
	Width, Height int
	Colour        bool
	// Deep is set for 16 bits a channel.
	Deep bool

	format      string
	orientation orientation
}

// Decoder reads one image at a time, and reuses its buffers.
type Decoder struct {
	pixels.Resizer
	buffered bufio.Reader
	turned   []float32
}

// Header reads the description of the image in a file of the given size. It
// refuses an image that is too large, or larger than its file could hold.
func (d *Decoder) Header(file io.ReadSeeker, size int64) (_ Header, err error) {
	defer recoverDecoder(&err)
	if size == 0 {
		return Header{}, errors.New("the file is empty")
	}
	d.buffered.Reset(file)
	config, format, err := image.DecodeConfig(&d.buffered)
	if errors.Is(err, image.ErrFormat) {
		return Header{}, errors.New("not a PNG, JPEG, GIF, BMP, TIFF or WebP image")
	}
	if err != nil {
		return Header{}, err
	}
	w, h := config.Width, config.Height
	switch {
	case w <= 0 || h <= 0:
		return Header{}, errors.New("the image has no pixels")
	case w > MaxPixels/h:
		return Header{}, fmt.Errorf("%d×%d pixels is past the limit of %d megapixels", w, h, MaxPixels/1_000_000)
	case densest[format] > 0 && int64(w*h) > densest[format]*size:
		return Header{}, fmt.Errorf("the header claims %d×%d pixels, more than a file of %d bytes can hold", w, h, size)
	}
	header := Header{Width: w, Height: h, format: format, orientation: readOrientation(file, format)}
	if header.orientation.transposed() {
		header.Width, header.Height = h, w
	}
	header.Colour, header.Deep = describe(config.ColorModel)
	return header, nil
}

// recoverDecoder reports a decoder's panic as damage to the one file.
func recoverDecoder(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the image is damaged: %v", cause)
	}
}

func describe(model color.Model) (colour, deep bool) {
	if palette, ok := model.(color.Palette); ok {
		for _, entry := range palette {
			if r, g, b, _ := entry.RGBA(); r != g || g != b {
				return true, false
			}
		}
		return false, false
	}
	return model != color.GrayModel && model != color.Gray16Model, pixels.Deep(model)
}

// orientation is the EXIF tag of that name, from 1 (upright) to 8.
type orientation int

// readOrientation takes an image with damaged metadata as upright, as viewers do.
func readOrientation(file io.ReadSeeker, format string) orientation {
	found := orientation(1)
	exifFormat, ok := exifFormats[format]
	if _, err := file.Seek(0, io.SeekStart); !ok || err != nil {
		return found
	}
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: file, ImageFormat: exifFormat, Sources: imagemeta.EXIF,
		ShouldHandleTag: func(tag imagemeta.TagInfo) bool {
			return tag.Tag == "Orientation" && tag.Namespace == "IFD0"
		},
		HandleTag: func(tag imagemeta.TagInfo) error {
			if value, ok := tag.Value.(uint16); ok && value >= 1 && value <= 8 {
				found = orientation(value)
			}
			return imagemeta.ErrStopWalking
		},
	})
	return found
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
