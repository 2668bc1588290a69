package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/jpeg"
	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/tiff"
	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

const (
	// maxPixels is the size of the largest image that is decoded, and maxSide its longest side.
	maxPixels, maxSide = 1 << 28, 1 << 22
	// usualHeader is how much of a file is read to describe it, unless that fails.
	usualHeader = 128 << 10
)

// A format is recognised by how its files begin.
type format struct {
	// magic lists the ways, in which ? stands for any byte.
	magic []string
	// densest bounds the pixels that a byte can describe, where there is a useful bound.
	densest int64
	// describe is given the start of the file, and if it fails, the whole.
	describe func(d *Decoder, start []byte) (Header, error)
	// metadata is for formats that may have it anywhere.
	metadata func(file []byte) metadata
	decode   func(d *Decoder, to Target) (source, error)
}

var formats = []format{
	{[]string{"\xff\xd8\xff"}, jpeg.Densest, describeJPEG, nil, decodeJPEG},
	{[]string{pngMagic}, 8 * 1032, describePNG, pngMetadata, whole(decodePNG)},
	{[]string{"II*\x00", "II+\x00", "MM\x00*", "MM\x00+"}, 0, describeTIFF, nil, decodeTIFF},
	{[]string{"GIF8"}, 4096, describeGIF, nil, whole(decodeStandard)},
	{[]string{"BM"}, 0, describeBMP, nil, whole(decodeBMP)},
	{[]string{"RIFF????WEBP"}, 0, describeWebP, webpMetadata, whole(decodeWebP)},
	{[]string{"P1", "P2", "P3", "P4", "P5", "P6", "P7"}, 8, describeNetpbm, nil, whole(decodeNetpbm)},
	{[]string{"????ftyp"}, 8192, describeHEIF, nil, decodeHEIF},
}

func (f format) begins(file []byte) bool {
	return slices.ContainsFunc(f.magic, func(magic string) bool {
		for i := range len(magic) {
			if i == len(file) || magic[i] != '?' && magic[i] != file[i] {
				return false
			}
		}
		return true
	})
}

// Formats names those that are read.
const Formats = "PNG, JPEG, GIF, BMP, TIFF, WebP, HEIC, AVIF, Netpbm"

var errUnknownFormat = errors.New("not an image in a format that is read: " + Formats)

// Header describes an image without its pixels.
type Header struct {
	// Width and Height are those of the upright image.
	Width, Height int
	// Bands is 1 for grey and 3 for colour. A TIFF file may have any number.
	Bands int
	// Deep is set for more than 8 bits a band.
	Deep bool
	// Measured is set where values have no level of white, as floating-point ones.
	Measured bool
	// Alpha is set where the last of the Bands is marked as opacity, which satellites' files often do wrongly.
	Alpha bool

	// reducible is set where an eighth of the size takes less memory.
	reducible bool
	metadata
}

// Decoder reads one image at a time, and reuses its buffers.
type Decoder struct {
	// Standard decodes with Go's own packages alone, as the first release did.
	Standard bool

	file   *io.SectionReader
	start  []byte // as much of the file as has been read
	format *format
	header Header

	resizer pixels.Resizer
	jpeg    jpeg.Decoder
	tiff    *tiff.Image
	heif    *heif
	levels  []byte
	row     []float32
	turned  []float32
}

// Open describes the image in a file, which later calls decode. It refuses an
// image that is too large, or larger than its file could hold.
func (d *Decoder) Open(file io.ReaderAt, size int64) (_ Header, err error) {
	defer recoverDecoder(&err)
	if size == 0 {
		return Header{}, errors.New("the file is empty")
	}
	d.file, d.start, d.tiff, d.heif = io.NewSectionReader(file, 0, size), d.start[:0], nil, nil
	start, err := d.read(usualHeader)
	if err != nil {
		return Header{}, err
	}
	if int64(len(start)) < usualHeader { // that was all, and an archive may have misstated its size
		d.file = io.NewSectionReader(bytes.NewReader(start), 0, int64(len(start)))
	}
	known := slices.IndexFunc(formats, func(f format) bool { return f.begins(start) })
	if known < 0 {
		return Header{}, errUnknownFormat
	}
	d.format = &formats[known]
	h, err := d.describe(start)
	if err != nil {
		return Header{}, err
	}
	if d.Standard {
		if h, err = d.describeAsStandard(h.orientation); err != nil {
			return Header{}, err
		}
	}
	if h.settleOrientation(); h.orientation.transposed() {
		h.Width, h.Height = h.Height, h.Width
	}
	d.header = h
	return h, nil
}

func (d *Decoder) describe(start []byte) (Header, error) {
	h, err := d.format.describe(d, start)
	// A header is allowed a few hundred times its usual length.
	if longer := min(d.file.Size(), 256*usualHeader); err != nil && longer > int64(len(start)) {
		if start, err = d.read(longer); err == nil {
			h, err = d.format.describe(d, start)
		}
	}
	switch size := d.file.Size(); {
	case err != nil:
		return h, err
	case h.Width <= 0 || h.Height <= 0:
		return h, errors.New("the image has no pixels")
	case h.Width > maxPixels/h.Height || max(h.Width, h.Height) > maxSide:
		return h, fmt.Errorf("%d×%d pixels is past the limit of %d megapixels, or %d million a side",
			h.Width, h.Height, maxPixels/1_000_000, maxSide/1_000_000)
	case d.format.densest > 0 && int64(h.Width*h.Height) > d.format.densest*size:
		return h, fmt.Errorf("the header claims %d×%d pixels, more than a file of %d bytes can hold",
			h.Width, h.Height, size)
	case d.format.metadata != nil:
		start, err = d.read(size)
		h.metadata = d.format.metadata(start)
	}
	return h, err
}

// read returns the file's first n bytes, or all if it has fewer.
func (d *Decoder) read(n int64) ([]byte, error) {
	have, want := len(d.start), int(min(n, d.file.Size()))
	if want <= have {
		return d.start, nil
	}
	d.start = slices.Grow(d.start, want-have)
	got, err := d.file.ReadAt(d.start[have:want], int64(have))
	if d.start = d.start[:have+got]; errors.Is(err, io.EOF) {
		err = nil
	}
	return d.start, err
}

// recoverDecoder reports a decoder's panic as damage to the one file.
func recoverDecoder(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the image is damaged: %v", cause)
	}
}

// describeWith makes a header with one of Go's decoders.
func describeWith(decodeConfig func(io.Reader) (image.Config, error), file []byte) (Header, error) {
	config, err := decodeConfig(bytes.NewReader(file))
	return headerOf(config), err
}

func headerOf(config image.Config) Header {
	h := Header{Width: config.Width, Height: config.Height, Bands: 3}
	if palette, ok := config.ColorModel.(color.Palette); ok {
		if !slices.ContainsFunc(palette, isColoured) {
			h.Bands = 1
		}
		return h
	}
	if config.ColorModel == color.GrayModel || config.ColorModel == color.Gray16Model {
		h.Bands = 1
	}
	h.Deep = pixels.Deep(config.ColorModel)
	return h
}

func isColoured(c color.Color) bool {
	r, g, b, _ := c.RGBA()
	return r != g || g != b
}
