package picture

import (
	"encoding/binary"
	"errors"
	"image"
	"math"
	"slices"
	"strconv"

	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

// netpbm is a PBM, PGM, PPM or PAM file.
type netpbm struct {
	// kind is the digit after the P: 1 to 3 are text, 4 to 6 their binary forms, and 7 is PAM.
	kind                        byte
	width, height, bands, white int
	rest                        []byte
}

// word returns the next word, of at most so many bytes, after any spaces and comments.
func (p *netpbm) word(most int) string {
	for comment := false; len(p.rest) > 0 && (comment || p.rest[0] <= ' ' || p.rest[0] == '#'); p.rest = p.rest[1:] {
		comment = p.rest[0] == '#' || comment && p.rest[0] != '\n' && p.rest[0] != '\r'
	}
	n := 0
	for n < min(len(p.rest), most) && p.rest[n] > ' ' && p.rest[n] != '#' {
		n++
	}
	word := string(p.rest[:n])
	p.rest = p.rest[n:]
	return word
}

// number returns the next word as a number, or -1.
func (p *netpbm) number(digits int) int {
	value, err := strconv.ParseUint(p.word(digits), 10, 31)
	if err != nil {
		return -1
	}
	return int(value)
}

func (p *netpbm) isBitmap() bool { return p.kind == 1 || p.kind == 4 }

func readNetpbm(file []byte) (*netpbm, error) {
	const longest = 32
	p := &netpbm{kind: file[1] - '0', bands: 1, white: 1, rest: file[2:]}
	if p.kind == 7 {
		fields := map[string]*int{"WIDTH": &p.width, "HEIGHT": &p.height, "DEPTH": &p.bands, "MAXVAL": &p.white}
		for word := p.word(longest); word != "ENDHDR" && word != ""; word = p.word(longest) {
			if field := fields[word]; field != nil {
				*field = p.number(longest)
			}
		}
	} else if p.width, p.height = p.number(longest), p.number(longest); !p.isBitmap() {
		p.white = p.number(longest)
	}
	if p.kind%3 == 0 {
		p.bands = 3
	}
	if min(p.width, p.height, p.bands, p.white, len(p.rest)) < 1 || p.bands > 4 || p.white > math.MaxUint16 {
		return nil, errors.New("damaged Netpbm image: its header is invalid")
	}
	p.rest = p.rest[1:]
	return p, nil
}

func describeNetpbm(_ *Decoder, start []byte) (Header, error) {
	p, err := readNetpbm(start)
	if err != nil {
		return Header{}, err
	}
	return Header{Width: p.width, Height: p.height, Bands: p.bands - 1 + p.bands%2, Deep: p.white > 255}, nil
}

// samples returns a byte for each sample, or two where white is above 255.
func (p *netpbm) samples(size int) (data []byte) {
	switch {
	case p.kind > 4:
		return p.rest
	case p.kind == 4:
		for row := range slices.Chunk(p.rest, (p.width+7)/8) {
			for x := 0; x < min(p.width, 8*len(row)) && len(data) < size; x++ {
				data = append(data, packedValue(row, x, 1))
			}
		}
		return data
	}
	digits := 10
	if p.isBitmap() { // whose digits need no spaces between them
		digits = 1
	}
	for value := p.number(digits); value >= 0 && len(data) < size; value = p.number(digits) {
		if value = min(value, p.white); p.white > 255 {
			data = append(data, byte(value>>8))
		}
		data = append(data, byte(value))
	}
	return data
}

func decodeNetpbm(file []byte) (image.Image, pixels.Origin, error) {
	p, err := readNetpbm(file)
	if err != nil {
		return nil, pixels.Origin{}, err
	}
	sampleBytes, top := 1, math.MaxUint8
	if p.white > top {
		sampleBytes, top = 2, math.MaxUint16
	}
	size := p.width * p.height * p.bands * sampleBytes
	data, err := padded(p.samples(size), size)
	if err != nil {
		return nil, pixels.Origin{}, err
	}
	// Each of red, green, blue and alpha comes from a band, or is full.
	bands := [][]int{1: {0}, 2: {0, 0, 0, 1}, 3: {0, 1, 2, -1}, 4: {0, 1, 2, 3}}[p.bands]
	pix := make([]byte, 0, p.width*p.height*len(bands)*sampleBytes)
	for pixel := range slices.Chunk(data[:size], p.bands*sampleBytes) {
		for _, band := range bands {
			value := p.white
			if band >= 0 && sampleBytes == 2 {
				value = int(binary.BigEndian.Uint16(pixel[2*band:]))
			} else if band >= 0 {
				value = int(pixel[band])
			}
			if p.isBitmap() { // where 1 is black
				value ^= 1
			}
			if p.white != top {
				value = int(math.RoundToEven(float64(min(value, p.white)) / float64(p.white) * float64(top)))
			}
			if sampleBytes == 2 {
				pix = append(pix, byte(value>>8))
			}
			pix = append(pix, byte(value))
		}
	}
	img := image.Gray{Pix: pix, Stride: len(pix) / p.height, Rect: image.Rect(0, 0, p.width, p.height)}
	layouts := [2][2]image.Image{{&img, (*image.Gray16)(&img)}, {(*image.NRGBA)(&img), (*image.NRGBA64)(&img)}}
	return layouts[len(bands)/4][sampleBytes-1], pixels.Origin{}, nil
}
