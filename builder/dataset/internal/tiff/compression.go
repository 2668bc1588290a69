package tiff

import (
	"bytes"
	"cmp"
	oldlzw "compress/lzw"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
	"golang.org/x/image/tiff/lzw"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/jpeg"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// The values of the tag Compression.
const (
	plain, faxRuns, faxGroup3, faxGroup4, lzwCoding, jpegCoding, deflate = 1, 2, 3, 4, 5, 7, 8
	oldJPEG, packBits, oldDeflate, lzma, zstandard                       = 6, 32773, 32946, 34925, 50000
)

var errMissing = malformed("a part of its picture is missing")

// decodeChunk returns the first rows of a chunk, or nil if the file leaves it out as empty.
func (p *page) decodeChunk(index, rows int) ([]byte, error) {
	size, across, down := rows*p.rowBytes(), 1, 1
	if p.wholeJPEG {
		start := uint64(p.number(tagJPEGStart, int(p.offsets[0])))
		return p.decodeJPEG(p.read(start, uint64(4*size+maxText)), rows)
	}
	if p.photometric == lumaChroma && p.compression != jpegCoding {
		factors := append(p.numbers(tagSubsampling, 2), 2, 2)
		if across, down = int(factors[0]&7), int(factors[1]&7); across*down == 0 || across*down > 1 && p.planes > 1 ||
			p.bits != 8 {
			return nil, malformed("its subsampling is invalid")
		}
		size = kernel.CeilDiv(p.chunkWidth, across) * kernel.CeilDiv(rows, down) * (across*down + 2) / p.planes
	}
	length := uint64(math.MaxInt32)
	if index < len(p.lengths) {
		length = p.lengths[index]
	}
	if length == 0 && p.offsets[index] == 0 {
		return nil, nil
	}
	if p.compression == plain { // whose stated lengths are often wrong
		length = uint64(size)
	}
	// No coding doubles its data, so a wrong length need not cost more than this.
	raw := p.read(p.offsets[index], min(length, uint64(4*size+maxText)))
	if p.number(tagFillOrder, 1) == 2 && p.compression != jpegCoding {
		for i := range raw {
			raw[i] = bits.Reverse8(raw[i])
		}
	}
	data, err := p.decompress(raw, rows, size)
	switch {
	case err != nil:
		return nil, err
	case len(data) < size:
		return nil, errMissing
	case across*down > 1:
		return spreadChroma(data, p.chunkWidth, rows, across, down), nil
	}
	if (p.predictor == 2 || p.predictor == 3) &&
		slices.Contains([]int{lzwCoding, deflate, oldDeflate, lzma, zstandard}, p.compression) {
		for row := range slices.Chunk(data[:size], p.rowBytes()) {
			p.undoPredictor(row)
		}
	}
	return data, nil
}

// decompress takes memory only as it finds data, so a header that lies costs none.
func (p *page) decompress(raw []byte, rows, size int) (_ []byte, err error) {
	var stream io.Reader = bytes.NewReader(raw)
	switch p.compression {
	case plain:
		return raw, nil
	case packBits:
		return unpackBits(raw, size), nil
	case faxRuns, faxGroup3, faxGroup4:
		return decodeFax(raw, p.chunkWidth, rows, p.compression, p.number(tagT4Options, 0)&1 != 0), nil
	case jpegCoding:
		return p.decodeJPEG(raw, rows)
	case lzwCoding:
		if len(raw) > 1 && raw[0] == 0 && raw[1]&1 != 0 { // as libtiff wrote it before TIFF 6
			stream = oldlzw.NewReader(stream, oldlzw.LSB, 8)
		} else {
			stream = lzw.NewReader(stream, lzw.MSB, 8)
		}
	case deflate, oldDeflate:
		stream, err = zlib.NewReader(stream)
	case lzma:
		stream, err = xz.NewReader(stream, 0)
	case zstandard:
		stream, err = zstd.NewReader(stream, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(1<<27))
	default:
		return nil, fmt.Errorf("TIFF of compression %d is not read", p.compression)
	}
	data := bytes.NewBuffer(make([]byte, 0, min(size, 16*len(raw))+bytes.MinRead))
	if err == nil {
		_, err = io.CopyN(data, stream, int64(size))
	}
	if err != nil {
		return nil, malformed("its compressed data is cut short or invalid")
	}
	return data.Bytes(), nil
}

func unpackBits(raw []byte, size int) (data []byte) {
	for len(raw) > 1 && len(data) < size {
		switch n := int(int8(raw[0])); {
		case n >= 0:
			end := min(n+2, len(raw))
			data, raw = append(data, raw[1:end]...), raw[end:]
		case n > math.MinInt8:
			data, raw = append(data, bytes.Repeat(raw[1:2], 1-n)...), raw[2:]
		default:
			raw = raw[1:]
		}
	}
	return data
}

func (p *page) decodeJPEG(raw []byte, rows int) ([]byte, error) {
	if tables := p.text(tagJPEGTables); len(tables) > 4 {
		raw = slices.Concat(tables[:len(tables)-2], raw) // without the marker that ends them
	}
	var d jpeg.Decoder
	if err := d.ReadHeader(raw); err != nil {
		return nil, err
	}
	if d.Width != p.chunkWidth || d.Height < rows || d.Height > max(p.chunkHeight, p.number(tagRowsPerStrip, 0)) ||
		d.Width*d.Height > jpeg.Densest*len(raw) || d.Components != p.interleaved() || p.bits != 8 {
		return nil, malformed("a JPEG within it has the wrong size")
	}
	if p.photometric == lumaChroma && d.Components == 3 {
		d.Space = jpeg.YCbCr
	} else if !p.wholeJPEG || d.Components != 3 {
		d.Space = jpeg.Plain
	}
	if lost, err := d.Decode(1); err != nil || lost > 0 {
		return nil, cmp.Or(err, errMissing)
	}
	data := make([]byte, rows*p.rowBytes())
	for y := range rows {
		d.Row(y, data[y*p.rowBytes():])
	}
	return data, nil
}
