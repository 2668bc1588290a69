package tiff

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
)

// The limits on one image.
const (
	maxBands     = 1024
	maxBytes     = 4 << 30
	maxRowValues = 1 << 24
	maxChunks    = 1 << 22
)

// The photometric interpretations.
const (
	whiteIsZero, blackIsZero, rgb, palette, inks, lumaChroma = 0, 1, 2, 3, 5, 6
)

// Alpha says whether an image's last band is marked as its opacity.
type Alpha int

// These have the values of the tag ExtraSamples.
const (
	NoAlpha Alpha = iota
	Premultiplied
	Straight
)

// Image is an open file.
type Image struct {
	Width, Height, Bands int
	// Colour is set where the first three bands are red, green and blue.
	Colour bool
	Alpha  Alpha
	// White is the value of full intensity. It is 0 for measurements, which have
	// none: signed and floating-point numbers, and those of more than 16 bits.
	White       float32
	Orientation int
	XMP         []byte
	// MorePages is set where pages other than thumbnails are not among the bands.
	MorePages bool
	// Gaps is set once Row has given 0 for a value that is not finite, or is marked as no data.
	Gaps bool

	pages []*page
	// rowPages is set where each page is a row of the image, and its columns are the bands.
	rowPages  bool
	colourMap []uint64
	noData    float32
	stored    []float32
}

// Open reads the description of an image.
func Open(r *io.SectionReader) (*Image, error) {
	d, err := firstDirectory(r)
	if err != nil {
		return nil, err
	}
	first, err := newPage(d)
	if err != nil {
		return nil, cmp.Or(d.err, err)
	}
	m := &Image{Width: first.width, Height: first.height, pages: []*page{first},
		Orientation: d.number(tagOrientation, 0), XMP: d.text(tagXMP), noData: float32(math.NaN())}
	if value, err := strconv.ParseFloat(string(bytes.Trim(d.text(tagNoData), "\x00 ")), 32); err == nil {
		m.noData = float32(value)
	}
	if err := cmp.Or(m.addPages(), m.interpret(), m.checkSize()); err != nil {
		return nil, cmp.Or(d.err, err)
	}
	return m, d.err
}

// addPages takes the further pages as bands, if all are grey and alike.
func (m *Image) addPages() error {
	const thumbnailOrMask = 1 | 4
	first, seen := m.pages[0], map[uint64]bool{}
	for d := first.directory; d.next != 0 && !seen[d.next] && len(seen) < 4*maxBands; {
		seen[d.next] = true
		var err error
		if d, err = d.directory(d.next); err != nil {
			return err
		}
		if d.number(tagSubfileType, 0)&thumbnailOrMask != 0 {
			continue
		}
		p, err := newPage(d)
		// Pages of one bit are those of a document.
		if err != nil || p.content != first.content || p.samples > 1 || p.photometric > blackIsZero || p.bits == 1 {
			m.pages, m.MorePages = m.pages[:1], true
			return nil
		}
		m.pages = append(m.pages, p)
	}
	return nil
}

// interpret works out what the stored samples mean.
func (m *Image) interpret() error {
	p := m.pages[0]
	if m.Bands = p.samples * len(m.pages); p.format == unsigned && p.bits <= 16 {
		m.White = float32(int(1)<<max(p.bits, 8) - 1)
	}
	// Python's tifffile writes an array of height, width and bands with a page for each row.
	// Only the proportions tell it from one with the bands first.
	shape := fmt.Appendf(nil, `{"shape": [%d, %d, %d]`, len(m.pages), p.height, p.width)
	bandsLast := 2*p.width <= min(len(m.pages), p.height) || len(m.pages) == p.height && p.width != p.height
	if len(m.pages) > 1 && bandsLast && bytes.HasPrefix(p.text(tagDescription), shape) {
		m.Height, m.Width, m.Bands, m.rowPages = len(m.pages), p.height, p.width, true
	}
	visible := 3
	switch {
	case p.photometric <= blackIsZero:
		visible = 1
	case p.photometric == rgb && p.samples >= 3, p.photometric == lumaChroma && p.samples == 3 && m.White == 255:
	case p.photometric == inks && p.samples >= 4 && m.White > 0:
		m.Bands--
	case p.photometric == palette && m.White > 0:
		if m.colourMap = p.numbers(tagColourMap, 3<<p.bits); len(m.colourMap) < 3<<p.bits {
			return malformed("its palette is missing")
		}
		m.Bands, m.White = m.Bands+2, 255
	default:
		return fmt.Errorf("TIFF of photometric interpretation %d with %d samples is not read", p.photometric, p.samples)
	}
	m.Colour = visible == 3
	if m.Bands == visible+1 && len(m.pages) == 1 && m.White > 0 {
		unmarked := NoAlpha
		if m.Colour {
			unmarked = Straight
		}
		m.Alpha = min(Alpha(p.number(tagExtraSamples, int(unmarked))), Straight)
	}
	return nil
}

func (m *Image) checkSize() error {
	var size, chunks float64
	for _, p := range m.pages {
		size += float64(p.across*p.chunkWidth) * float64(p.height) * float64(p.samples) * float64(p.bits) / 8
		chunks += float64(p.across) * float64(p.down) * float64(p.planes)
	}
	switch {
	case m.Bands > maxBands:
		return fmt.Errorf("the image has more than the limit of %d bands", maxBands)
	case size > maxBytes || m.Width*m.Bands > maxRowValues:
		return fmt.Errorf("%d×%d pixels of %d bands is past the limit of %d GiB, or of %d million values in a row",
			m.Width, m.Height, m.Bands, maxBytes>>30, maxRowValues/1_000_000)
	case chunks > maxChunks:
		return fmt.Errorf("the image has more than the limit of %d million strips or tiles", maxChunks/1_000_000)
	}
	return nil
}

// Row writes row y, with the bands last. Rows are fastest in order.
func (m *Image) Row(y int, dst []float32) error {
	p := m.pages[0]
	step := p.samples * len(m.pages)
	stored := dst
	if p.photometric == palette || p.photometric == inks {
		m.stored = slices.Grow(m.stored[:0], m.Width*step)[:m.Width*step]
		stored = m.stored
	}
	if err := m.readStored(y, stored, step); err != nil {
		return cmp.Or(p.err, err)
	}
	switch {
	case m.White == 0:
		for i, value := range dst {
			if value == m.noData || value-value != 0 {
				dst[i], m.Gaps = 0, true
			}
		}
	case p.photometric == palette:
		for x := range m.Width {
			for c := range 3 {
				dst[x*m.Bands+c] = float32(m.colourMap[c<<p.bits+int(stored[x*step])] >> 8)
			}
			for i, extra := range stored[x*step+1 : (x+1)*step] {
				dst[x*m.Bands+3+i] = round(extra * 255 / float32(int(1)<<p.bits-1))
			}
		}
	default:
		m.toIntensities(dst, stored, step)
	}
	return p.err
}

func (m *Image) readStored(y int, dst []float32, step int) (err error) {
	if m.rowPages {
		for x := 0; x < m.Width && err == nil; x++ {
			err = m.pages[y].readRow(x, dst[x*m.Bands:], 1)
		}
		return err
	}
	for i := 0; i < len(m.pages) && err == nil; i++ {
		err = m.pages[i].readRow(y, dst[i:], step)
	}
	return err
}

// toIntensities turns a row of unsigned samples into values from black at 0 to White.
func (m *Image) toIntensities(dst, stored []float32, step int) {
	p := m.pages[0]
	for i := 0; p.bits < 8 && i < len(stored); i++ {
		stored[i] = stored[i] * 255 / float32(int(1)<<p.bits-1)
	}
	switch {
	case p.photometric == whiteIsZero:
		for i := range dst {
			if m.Alpha == NoAlpha || i%2 == 0 {
				dst[i] = m.White - dst[i]
			}
		}
	case p.photometric == inks:
		for x := range m.Width {
			ink, light := stored[x*step:][:step], dst[x*m.Bands:]
			for c := range 3 {
				light[c] = round((m.White - ink[c]) * (m.White - ink[3]) / m.White)
			}
			copy(light[3:], ink[4:])
		}
	case p.photometric == lumaChroma && (p.compression != jpegCoding || p.planes > 1):
		for pixel := range slices.Chunk(dst, 3) {
			luma, cb, cr := pixel[0], pixel[1]-128, pixel[2]-128
			for c, value := range [3]float32{luma + 1.402*cr, luma - 0.34414*cb - 0.71414*cr, luma + 1.772*cb} {
				pixel[c] = round(min(max(value, 0), 255))
			}
		}
	}
}

func round(value float32) float32 { return float32(int32(value + 0.5)) }
