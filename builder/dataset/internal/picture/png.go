package picture

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"image"
	"image/png"
	"io"
	"iter"

	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

const (
	pngMagic = "\x89PNG\r\n\x1a\n"
	// maxPNGText bounds compressed metadata.
	maxPNGText = 1 << 20
)

type pngChunk struct {
	name string
	body []byte
	// checked is the name, the body and the checksum, or nil if the file ends first.
	checked []byte
}

func (c pngChunk) corrupt() bool {
	n := len(c.checked) - 4
	return n > 0 && crc32.ChecksumIEEE(c.checked[:n]) != binary.BigEndian.Uint32(c.checked[n:])
}

func pngChunks(file []byte) iter.Seq[pngChunk] {
	return func(yield func(pngChunk) bool) {
		for rest := file[len(pngMagic):]; len(rest) >= 8; {
			end := 8 + int(binary.BigEndian.Uint32(rest))
			c := pngChunk{name: string(rest[4:8]), body: rest[8:min(end, len(rest))]}
			if end+4 <= len(rest) {
				c.checked = rest[4 : end+4]
			}
			if c.name == "IEND" || !yield(c) {
				return
			}
			rest = rest[min(end+4, len(rest)):]
		}
	}
}

func appendPNGChunk(file []byte, name string, body []byte) []byte {
	file = binary.BigEndian.AppendUint32(file, uint32(len(body)))
	start := len(file)
	file = append(append(file, name...), body...)
	return binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(file[start:]))
}

// withPixelData returns a file with the given data, and only the chunks that
// say how to read it. Go's decoder refuses a flaw in any chunk, where libpng
// passes over those that it can do without.
func withPixelData(file, data []byte) ([]byte, error) {
	const grey, colour, indexed = 0, 2, 3
	plain, colourType, colours := []byte(pngMagic), -1, 0
	for c := range pngChunks(file) {
		switch n := len(c.body); {
		case c.name == "IDAT":
			return appendPNGChunk(appendPNGChunk(plain, "IDAT", data), "IEND", nil), nil
		case (c.name == "IHDR" || c.name == "PLTE") && c.corrupt():
			return nil, errors.New("damaged PNG: the checksum of its header or palette is wrong")
		case c.name == "IHDR" && n == 13:
			plain, colourType = appendPNGChunk(plain, c.name, c.body), int(c.body[9])
		case c.name == "PLTE" && colourType == indexed:
			plain, colours = appendPNGChunk(plain, c.name, c.body), n/3
		case c.name == "tRNS" && (colourType == grey && n == 2 || colourType == colour && n == 6 || n <= colours):
			plain = appendPNGChunk(plain, c.name, c.body)
		}
	}
	return nil, errors.New("damaged PNG: it ends before its picture begins")
}

func describePNG(_ *Decoder, start []byte) (Header, error) {
	plain, err := withPixelData(start, nil)
	if err != nil {
		return Header{}, err
	}
	return describeWith(png.DecodeConfig, plain)
}

func pngMetadata(file []byte) (m metadata) {
	for c := range pngChunks(file) {
		switch keyword, text, _ := bytes.Cut(c.body[:min(len(c.body), maxPNGText)], []byte{0}); {
		case c.name == "eXIf":
			m.orientation = exifOrientation(c.body)
		case string(keyword) == "XML:com.adobe.xmp" && m.xmp == nil:
			m.xmp = pngText(c.name, text)
		case string(keyword) == "Raw profile type exif" && m.orientation == 0:
			// ImageMagick writes a name, a length, and then lines of hexadecimal.
			if words := bytes.Fields(pngText(c.name, text)); len(words) > 2 {
				exif, _ := hex.AppendDecode(nil, bytes.Join(words[2:], nil))
				m.orientation = exifOrientation(exif)
			}
		}
	}
	return m
}

// pngText returns the text that follows a chunk's keyword, or what can be read of it.
func pngText(chunk string, text []byte) []byte {
	compressed := chunk == "zTXt"
	if chunk == "iTXt" && len(text) > 2 { // two flags, a language and a translated keyword come first
		parts := bytes.SplitN(text[2:], []byte{0}, 3)
		compressed, text = text[0] == 1, parts[len(parts)-1]
	} else if compressed && len(text) > 0 {
		text = text[1:]
	}
	if compressed {
		text, _ = inflate(text, maxPNGText)
	}
	return text
}

// inflate returns up to so many bytes, and whether they were all and matched their checksum.
func inflate(compressed []byte, most int) (data []byte, verified bool) {
	stream, err := zlib.NewReader(bytes.NewReader(compressed))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(stream, int64(most)+1))
	}
	return data[:min(len(data), most)], err == nil && len(data) <= most
}

func decodePNG(file []byte) (image.Image, pixels.Origin, error) {
	img, err := png.Decode(bytes.NewReader(file))
	if err != nil {
		if file, err = mendPNG(file); err == nil {
			img, err = png.Decode(bytes.NewReader(file))
		}
	}
	return img, pixels.Origin{}, err
}

// mendPNG writes a file anew with exactly as much pixel data as its header asks for.
func mendPNG(file []byte) ([]byte, error) {
	var compressed []byte
	size, suspect := 0, false
	for c := range pngChunks(file) {
		if c.name == "IHDR" && len(c.body) == 13 && size == 0 {
			size = filteredSize(c.body)
		} else if c.name == "IDAT" {
			compressed, suspect = append(compressed, c.body...), suspect || c.corrupt()
		}
	}
	data, verified := inflate(compressed, size)
	if suspect && !verified {
		return nil, errors.New("damaged PNG: the checksums of its picture are wrong")
	}
	data, err := padded(data, size)
	if err != nil {
		return nil, err
	}
	var stored bytes.Buffer
	packer, _ := zlib.NewWriterLevel(&stored, zlib.NoCompression) // none of these can fail
	_, _ = packer.Write(data[:size])
	_ = packer.Close()
	return withPixelData(file, stored.Bytes())
}

// filteredSize returns the bytes of pixel data that a valid header asks for.
func filteredSize(header []byte) (size int) {
	width, height := int(binary.BigEndian.Uint32(header)), int(binary.BigEndian.Uint32(header[4:]))
	bits := int(header[8]) * [8]int{1, 0, 3, 1, 2, 0, 4}[header[9]&7]
	passes := [][4]int{{0, 0, 1, 1}} // the first column and row, and the steps between them
	if header[12] == 1 {
		passes = [][4]int{{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4}, {0, 2, 2, 4}, {1, 0, 2, 2},
			{0, 1, 1, 2}}
	}
	for _, p := range passes {
		if columns := (width - p[0] + p[2] - 1) / p[2]; columns > 0 {
			size += (height - p[1] + p[3] - 1) / p[3] * (1 + (columns*bits+7)/8)
		}
	}
	return size
}
