package picture

import (
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"math/bits"
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

// The values of a BMP file's field of compression.
const bmpPlain, bmpRLE8, bmpRLE4, bmpMasks, bmpAlphaMasks = 0, 1, 2, 3, 6

// bitmap is the header of a BMP file, in any version from Windows or OS/2.
type bitmap struct {
	width, height, depth, compression, offset int
	topDown                                   bool
	// masks select red, green, blue and alpha where there is no palette.
	masks   [4]uint32
	palette color.Palette
}

func readBitmap(file []byte) (b bitmap, err error) {
	const fileHeader, coreHeader, infoHeader = 14, 12, 40
	// Fields beyond a short header are zero.
	var head [fileHeader + infoHeader + 16]byte
	copy(head[:], file)
	word := func(at int) int { return int(int32(binary.LittleEndian.Uint32(head[at:]))) }
	size, entryBytes := word(fileHeader), 4
	if size < coreHeader || fileHeader+size > len(file) {
		return b, errors.New("damaged BMP: its header is cut short")
	}
	if size < infoHeader {
		clear(head[fileHeader+size:])
	}
	b = bitmap{width: word(18), height: max(word(22), -word(22)), topDown: word(22) < 0, depth: word(28) & 0xffff,
		compression: word(30), offset: word(10)}
	if size == coreHeader {
		b, entryBytes = bitmap{width: word(18) & 0xffff, height: word(20) & 0xffff, depth: word(24) & 0xffff,
			offset: word(10)}, 3
	}
	switch kind := [2]int{b.compression, b.depth}; {
	case b.compression == bmpPlain && slices.Contains([]int{1, 2, 4, 8}, b.depth), kind == [2]int{bmpRLE8, 8},
		kind == [2]int{bmpRLE4, 4}:
		colours, entries := 1<<b.depth, file[fileHeader+size:]
		if stated := word(46); stated > 0 {
			colours = min(colours, stated)
		}
		b.palette = slices.Repeat(color.Palette{color.RGBA{A: 255}}, 256)
		for i := range min(colours, len(entries)/entryBytes) {
			bgr := entries[i*entryBytes:]
			b.palette[i] = color.RGBA{bgr[2], bgr[1], bgr[0], 255}
		}
		b.offset = max(b.offset, fileHeader+size)
		if b.offset == fileHeader+size { // some writers leave the palette out of the count
			b.offset += colours * entryBytes
		}
	case kind == [2]int{bmpPlain, 16}:
		b.masks = [4]uint32{0x7c00, 0x3e0, 0x1f}
	case kind == [2]int{bmpPlain, 24}, kind == [2]int{bmpPlain, 32}:
		b.masks = [4]uint32{0xff0000, 0xff00, 0xff}
	case (b.compression == bmpMasks || b.compression == bmpAlphaMasks) && slices.Contains([]int{16, 24, 32}, b.depth):
		b.masks = [4]uint32{uint32(word(54)), uint32(word(58)), uint32(word(62))}
		if size >= infoHeader+16 || b.compression == bmpAlphaMasks {
			b.masks[3] = uint32(word(66))
		}
	default:
		return b, fmt.Errorf("BMP of %d bits and compression %d is not read", b.depth, b.compression)
	}
	return b, nil
}

func describeBMP(_ *Decoder, start []byte) (Header, error) {
	b, err := readBitmap(start)
	config := image.Config{ColorModel: color.NRGBAModel, Width: b.width, Height: b.height}
	if b.palette != nil {
		config.ColorModel = b.palette
	}
	return headerOf(config), err
}

func decodeBMP(file []byte) (_ image.Image, _ pixels.Origin, err error) {
	b, err := readBitmap(file)
	if err != nil {
		return nil, pixels.Origin{}, err
	}
	data, stride := file[min(max(b.offset, 0), len(file)):], (b.width*b.depth+31)/32*4
	if b.compression == bmpRLE8 || b.compression == bmpRLE4 {
		data = b.expandRuns(data)
		b.depth, stride = 8, b.width
	}
	if data, err = padded(data, stride*b.height); err != nil {
		return nil, pixels.Origin{}, err
	}
	row := func(y int) []byte {
		if !b.topDown {
			y = b.height - 1 - y
		}
		return data[y*stride:][:stride]
	}
	if b.palette != nil {
		return b.indexed(row), pixels.Origin{}, nil
	}
	return b.masked(row), pixels.Origin{}, nil
}

// packedValue returns value i of those that lie in bytes from the highest bit down.
func packedValue(data []byte, i, depth int) byte {
	return data[i*depth/8] << (i * depth % 8) >> (8 - depth)
}

func (b bitmap) indexed(row func(y int) []byte) image.Image {
	img := image.NewPaletted(image.Rect(0, 0, b.width, b.height), b.palette)
	for y := range b.height {
		for x, data := 0, row(y); x < b.width; x++ {
			img.Pix[y*b.width+x] = packedValue(data, x, b.depth)
		}
	}
	return img
}

func (b bitmap) masked(row func(y int) []byte) image.Image {
	img, anyAlpha := image.NewNRGBA(image.Rect(0, 0, b.width, b.height)), false
	for y := range b.height {
		out := img.Pix[y*img.Stride:]
		for stored := range slices.Chunk(row(y)[:b.width*b.depth/8], b.depth/8) {
			var word uint32
			for i, value := range stored {
				word |= uint32(value) << (8 * i)
			}
			for c, mask := range b.masks {
				shift := bits.TrailingZeros32(mask)
				if out[c] = byte(word & mask >> shift); mask != 0 && mask>>shift != 255 {
					out[c] = byte(uint64(word&mask) * 255 / uint64(mask))
				}
			}
			out, anyAlpha = out[4:], anyAlpha || out[3] != 0
		}
	}
	for i := 3; i < len(img.Pix) && !anyAlpha; i += 4 { // then the writer did not mean it as alpha
		img.Pix[i] = 255
	}
	return img
}

// expandRuns returns a byte for each pixel, as far as the data goes. Those that it skips have the first colour.
func (b bitmap) expandRuns(data []byte) (out []byte) {
	const endOfLine, endOfBitmap, jump = 0, 1, 2
	x, y := 0, 0
	moveTo := func(toX, toY int) {
		x, y = min(toX, b.width), toY
		out = append(out, make([]byte, max(min(y*b.width+x, b.width*b.height)-len(out), 0))...)
	}
	put := func(count int, value func(i int) byte) {
		for i := 0; i < count && x < b.width; i, x = i+1, x+1 {
			out = append(out, value(i))
		}
	}
	for len(data) >= 2 && y < b.height {
		count, operand := int(data[0]), data[1:2]
		data = data[2:]
		switch n := int(operand[0]); {
		case count > 0:
			put(count, func(i int) byte { return packedValue(operand, i%(8/b.depth), b.depth) })
		case n == endOfLine:
			moveTo(0, y+1)
		case n == endOfBitmap:
			moveTo(0, b.height)
		case n == jump && len(data) >= 2:
			moveTo(x+int(data[0]), y+int(data[1]))
			data = data[2:]
		default:
			put(min(n, len(data)*8/b.depth), func(i int) byte { return packedValue(data, i, b.depth) })
			data = data[min((n*b.depth+15)/16*2, len(data)):]
		}
	}
	return out
}
