package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"image"
	"iter"

	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

// heif is what the container of a HEIC or AVIF file says of its main picture
// (ISO/IEC 23008-12). The decoders apply only a part of it, and take most of
// a second to start, so it is read here.
type heif struct {
	av1, grey, deep bool
	size            image.Point
	crop            image.Rectangle
	// turns counts quarters anticlockwise. Then mirror is 1 for top to bottom, or 2 for left to right.
	turns, mirror int
	colours       pixels.Origin
	// These are parts of the file: the width, the links from the picture to its transforms, and HEVC's settings.
	statedWidth          []byte
	transforms, settings [][]byte
}

// boxes yields the names and bodies of the whole boxes that lie end to end.
func boxes(data []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for len(data) >= 8 {
			start, end := uint64(8), uint64(binary.BigEndian.Uint32(data))
			if end == 1 && len(data) >= 16 {
				start, end = 16, binary.BigEndian.Uint64(data[8:])
			}
			if end < start || end > uint64(len(data)) || !yield(string(data[4:8]), data[start:end]) {
				return
			}
			data = data[end:]
		}
	}
}

func findBox(data []byte, name string) []byte {
	for found, body := range boxes(data) {
		if found == name {
			return body
		}
	}
	return nil
}

// fields is the unread part of a box. Past its end, all is zero.
type fields []byte

func (f *fields) take(n int) []byte {
	taken := (*f)[:min(n, len(*f))]
	*f = (*f)[len(taken):]
	return taken
}

func (f *fields) number(size int) (value int) {
	for _, b := range f.take(size) {
		value = value<<8 | int(b)
	}
	return value
}

// idBytes reads a box's version and flags, and returns the size of its items' numbers too.
func (f *fields) idBytes() (size, flags int) { return 2 + 2*min(f.number(1), 1), f.number(3) }

func readHEIF(file []byte) (*heif, error) {
	brands, meta := findBox(file, "ftyp"), fields(findBox(file, "meta"))
	h := &heif{av1: bytes.Contains(brands, []byte("avif")) || bytes.Contains(brands, []byte("avis"))}
	meta.take(4)
	primaryBox, links := fields(findBox(meta, "pitm")), fields(findBox(findBox(meta, "iprp"), "ipma"))
	size, _ := primaryBox.idBytes()
	primary := primaryBox.number(size)
	names, bodies := []string{""}, [][]byte{nil} // properties count from 1
	for name, body := range boxes(findBox(findBox(meta, "iprp"), "ipco")) {
		names, bodies = append(names, name), append(bodies, body)
		if name == "hvcC" && len(body) > chromaFormat {
			h.settings = append(h.settings, body)
		}
	}
	size, flags := links.idBytes()
	for links.take(4); len(links) > 0; {
		item := links.number(size)
		for range links.number(1) {
			link := links.take(1 + flags&1)
			index := new(fields(link)).number(2) & (1<<(7+flags&1*8) - 1)
			if item == primary && index < len(names) {
				h.readProperty(names[index], bodies[index], link)
			}
		}
	}
	if h.statedWidth == nil {
		return nil, errors.New("not a HEIC or AVIF image, or its description is damaged")
	}
	if whole := (image.Rectangle{Max: h.size}); h.crop.Empty() || !h.crop.In(whole) {
		h.crop = whole
	}
	return h, nil
}

func (h *heif) readProperty(name string, body fields, link []byte) {
	switch name {
	case "ispe":
		if len(body) >= 12 {
			h.statedWidth = body[4:8]
			body.take(4)
			h.size = image.Pt(body.number(4), body.number(4))
		}
	case "pixi":
		body.take(4)
		h.grey, h.deep = body.number(1) == 1, body.number(1) > 8
	case "colr":
		if string(body.take(4)) == "nclx" {
			body.take(4)
			h.colours = pixels.Origin{Matrix: body.number(2), StudioRange: body.number(1) < 0x80}
		}
	case "clap":
		fraction := func() float64 { return float64(int32(body.number(4))) / float64(max(body.number(4), 1)) }
		width, height := fraction(), fraction()
		left, top := fraction()+(float64(h.size.X)-width)/2, fraction()+(float64(h.size.Y)-height)/2
		h.crop = image.Rect(0, 0, int(width), int(height)).Add(image.Pt(int(left), int(top)))
	case "irot":
		h.turns = body.number(1) & 3
	case "imir":
		h.mirror = 1 + body.number(1)&1
	}
	if name == "clap" || name == "irot" || name == "imir" {
		h.transforms = append(h.transforms, link)
	}
}

func describeHEIF(_ *Decoder, start []byte) (Header, error) {
	h, err := readHEIF(start)
	if err != nil {
		return Header{}, err
	}
	header := Header{Width: h.crop.Dx(), Height: h.crop.Dy(), Bands: 3, Deep: h.deep && h.av1}
	if h.size.X > maxPixels/max(h.size.Y, 1) { // all of it is decoded, so all of it counts
		header.Width, header.Height = h.size.X, h.size.Y
	}
	if h.grey {
		header.Bands = 1
	}
	header.orientation = [4][3]orientation{{1, 4, 2}, {8, 5, 7}, {3, 2, 4}, {6, 7, 5}}[h.turns][h.mirror]
	return header, nil
}
