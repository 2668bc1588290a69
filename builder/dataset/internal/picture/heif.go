package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"iter"

	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

// maxHEIFPixels is the size of the largest picture, as the decoders take about heifPixelBytes for each pixel.
const maxHEIFPixels, heifPixelBytes = 1 << 26, 36

// heif is what the container of a HEIC or AVIF file says of one picture
// (ISO/IEC 23008-12). The decoders apply only a part of it, and take most of
// a second to start, so it is read here.
type heif struct {
	av1, grey, deep bool
	size            image.Point
	crop            image.Rectangle
	// turns counts quarters anticlockwise. Then mirror is 1 for top to bottom, or 2 for left to right.
	turns, mirror int
	colours       pixels.Origin
	// thumbnail is a smaller copy, or nil.
	thumbnail *heif
	// These are parts of the file, for editing: the picture's number and width, the links
	// from it to its transforms, HEVC's settings, and the number of the main picture.
	id, statedWidth      []byte
	transforms, settings [][]byte
	mainID               []byte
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

// readHEIF describes the main picture.
func readHEIF(file []byte) (*heif, error) {
	meta := fields(findBox(file, "meta"))
	meta.take(4)
	main, references := fields(findBox(meta, "pitm")), fields(findBox(meta, "iref"))
	size, _ := main.idBytes()
	mainID := main.take(size)
	h := readItem(findBox(meta, "iprp"), mainID)
	switch {
	case h.statedWidth == nil:
		return nil, errors.New("not a HEIC or AVIF image, or its description is damaged")
	case h.size.X > maxHEIFPixels/max(h.size.Y, 1):
		return nil, fmt.Errorf("%d×%d pixels is past the limit of %d megapixels for HEIC and AVIF", h.size.X, h.size.Y,
			maxHEIFPixels/1_000_000)
	}
	brands := findBox(file, "ftyp")
	h.av1 = bytes.Contains(brands, []byte("avif")) || bytes.Contains(brands, []byte("avis"))
	references.take(4)
	// A reference has the number of one item, a count, and the numbers of those that it refers to.
	if link := findBox(references, "thmb"); !h.av1 && len(link) == 2*size+2 && bytes.HasSuffix(link, mainID) {
		h.thumbnail = readItem(findBox(meta, "iprp"), link[:size])
		h.thumbnail.mainID = mainID
	}
	return h, nil
}

func readItem(properties, id []byte) *heif {
	h, links := &heif{id: id}, fields(findBox(properties, "ipma"))
	names, bodies := []string{""}, [][]byte{nil} // properties count from 1
	for name, body := range boxes(findBox(properties, "ipco")) {
		names, bodies = append(names, name), append(bodies, body)
		if name == "hvcC" && len(body) > chromaFormat {
			h.settings = append(h.settings, body)
		}
	}
	size, flags := links.idBytes()
	for links.take(4); len(links) > 0; {
		matches := links.number(size) == new(fields(id)).number(len(id))
		for range links.number(1) {
			link := links.take(1 + flags&1)
			if index := new(fields(link)).number(2) & (1<<(7+flags&1*8) - 1); matches && index < len(names) {
				h.readProperty(names[index], bodies[index], link)
			}
		}
	}
	if whole := (image.Rectangle{Max: h.size}); h.crop.Empty() || !h.crop.In(whole) {
		h.crop = whole
	}
	return h
}

// leastFor returns the thumbnail of a large picture, if it shows the same at twice the size that is wanted.
func (h *heif) leastFor(to pixels.Shape) *heif {
	t, full := h.thumbnail, h.crop.Size()
	if t == nil || full.X*full.Y <= reducedFrom || t.turns != h.turns || t.mirror != h.mirror {
		return h
	}
	small := t.crop.Size()
	skew := small.X*full.Y - small.Y*full.X
	if min(small.X, small.Y) < 2*max(to.W, to.H, 1) || max(skew, -skew) > max(full.X, full.Y) || !t.size.In(h.crop) {
		return h
	}
	return t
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

func describeHEIF(d *Decoder, start []byte) (Header, error) {
	h, err := readHEIF(start)
	if d.heif = h; err != nil {
		return Header{}, err
	}
	header := Header{Width: h.crop.Dx(), Height: h.crop.Dy(), Bands: 3, Deep: h.deep && h.av1}
	if h.grey {
		header.Bands = 1
	}
	header.orientation = [4][3]orientation{{1, 4, 2}, {8, 5, 7}, {3, 2, 4}, {6, 7, 5}}[h.turns][h.mirror]
	return header, nil
}
