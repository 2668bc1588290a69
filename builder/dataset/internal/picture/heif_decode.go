package picture

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"image"
	"slices"

	"github.com/gen2brain/avif"
	"github.com/gen2brain/heic"
)

func decodeHEIF(d *Decoder, to Target) (source, error) {
	file, err := d.read(d.file.Size())
	// A download that broke off may have left zeros, which the decoders would make a picture of.
	if err = cmp.Or(err, checkLoss(1-float64(len(bytes.TrimRight(file, "\x00")))/float64(len(file)))); err != nil {
		return source{}, err
	}
	file = slices.Clone(file)
	h, err := readHEIF(file)
	if err != nil {
		return source{}, err
	}
	h = h.leastFor(to.Shape)
	copy(h.mainID, h.id)
	decode := h.decodeHEVC
	if h.av1 {
		decode = decodeAV1
	}
	img, err := decode(file)
	if err != nil || !h.crop.In(img.Bounds()) {
		return source{}, errors.New("damaged HEIC or AVIF image: its picture cannot be decoded")
	}
	return d.sourceOf(img.(interface {
		SubImage(image.Rectangle) image.Image
	}).SubImage(h.crop), h.colours), nil
}

func decodeAV1(file []byte) (image.Image, error) {
	img, err := avif.Decode(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	// The decoder reports no failure after the header: it leaves every pixel transparent.
	for i := range img.Bounds().Dx() * img.Bounds().Dy() {
		if _, _, _, alpha := img.At(i%img.Bounds().Dx(), i/img.Bounds().Dx()).RGBA(); alpha > 0 {
			return img, nil
		}
	}
	return nil, avif.ErrDecode
}

const (
	// leastStride is the number of pixels to which libheif pads the rows of each plane.
	leastStride = 64
	// chromaFormat is the place in HEVC's settings of two bits, which are set for 4:4:4.
	chromaFormat = 16
)

// decodeHEVC returns the picture untransformed, as decodeAV1 does. It edits the
// file, which must be the one that h describes, to steer round the decoder's faults.
func (h *heif) decodeHEVC(file []byte) (image.Image, error) {
	for _, link := range h.transforms {
		clear(link)
	}
	if heic.Dynamic() == nil { // the system's libheif is in use
		return heic.Decode(bytes.NewReader(file))
	}
	for _, settings := range h.settings { // the decoder refuses some grey pictures, unless it is asked for colour
		settings[chromaFormat] |= 3
	}
	// It overlooks the padding of narrow pictures. A larger stated width makes it hand over all the bytes.
	binary.BigEndian.PutUint32(h.statedWidth, uint32(max(h.size.X, leastStride)))
	decoded, err := heic.Decode(bytes.NewReader(file))
	switch img := decoded.(type) {
	case *image.YCbCr:
		h.mendBorder(img.Y, img.YStride)
		h.mendBorder(img.Cb, img.CStride)
		h.mendBorder(img.Cr, img.CStride)
	case *image.Gray:
		h.mendBorder(img.Pix, img.Stride)
	}
	return decoded, err
}

// mendBorder replaces the outermost samples by their neighbours. The decoder tints
// them, and overwrites the first few by freeing the picture before it returns it.
func (h *heif) mendBorder(plane []byte, stride int) {
	width, height := h.size.X, h.size.Y
	if min(width, height) < 3 {
		return
	}
	for row := range slices.Chunk(plane[:height*stride], stride) {
		row[0], row[width-1] = row[1], row[width-2]
	}
	copy(plane[:width], plane[stride:])
	copy(plane[(height-1)*stride:][:width], plane[(height-2)*stride:])
}
