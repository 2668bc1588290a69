package tiff

import (
	"errors"
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// The formats of a sample.
const unsigned, signed, floating = 1, 2, 3

// content is what pages must share to be the bands of one image.
type content struct{ width, height, samples, bits, format, photometric int }

// page is stored in chunks, which are strips or tiles.
type page struct {
	*directory
	content
	compression, predictor  int
	chunkWidth, chunkHeight int
	// wholeJPEG is set where the page is one JPEG file, as older scanners wrote it.
	wholeJPEG bool
	// across, down and planes count the chunks along each axis.
	across, down, planes int

	offsets, lengths []uint64
	// chunks holds row loaded of the chunks, decoded, plane after plane. One that the file leaves out is nil.
	chunks [][]byte
	loaded int
}

func newPage(d *directory) (*page, error) {
	p := &page{directory: d, compression: d.number(tagCompression, plain), predictor: d.number(tagPredictor, 1),
		planes: 1, loaded: -1}
	p.content = content{width: d.number(tagWidth, 0), height: d.number(tagHeight, 0), samples: d.number(tagSamples, 1),
		bits: d.number(tagBits, 1), format: d.number(tagSampleFormat, unsigned)}
	if p.format != signed && p.format != floating {
		p.format = unsigned
	}
	usual := blackIsZero
	if p.samples >= 3 {
		usual = rgb
	} else if p.bits == 1 {
		usual = whiteIsZero
	}
	if p.photometric = d.number(tagPhotometric, usual); d.number(tagPlanar, 1) == 2 {
		p.planes = p.samples
	}
	p.chunkWidth = d.number(tagTileWidth, p.width)
	p.chunkHeight = d.number(tagTileHeight, min(d.number(tagRowsPerStrip, p.height), p.height))
	if p.wholeJPEG = p.compression == oldJPEG; p.wholeJPEG {
		p.compression, p.chunkWidth, p.chunkHeight, p.planes = jpegCoding, p.width, p.height, 1
	}
	if min(p.width, p.height, p.samples, p.chunkWidth, p.chunkHeight) == 0 {
		return nil, errors.New("the image has no pixels")
	}
	p.across, p.down = kernel.CeilDiv(p.width, p.chunkWidth), kernel.CeilDiv(p.height, p.chunkHeight)
	if bits := d.numbers(tagBits, min(p.samples, maxBands)); len(slices.Compact(bits)) > 1 {
		return nil, errors.New("TIFF whose bands differ in their bits is not read")
	}
	packed := p.format == unsigned && p.predictor == 1 && p.bits >= 1 && p.bits <= 32
	if !packed && !slices.Contains([]int{8, 16, 32, 64}, p.bits) || p.format == floating && p.bits == 8 {
		return nil, fmt.Errorf("TIFF with samples of %d bits in format %d is not read", p.bits, p.format)
	}
	if format := d.number(tagSampleFormat, unsigned); format > 4 {
		return nil, errors.New("TIFF of complex numbers is not read")
	}
	return p, nil
}

// interleaved counts the samples of a pixel that lie in one chunk.
func (p *page) interleaved() int { return p.samples / p.planes }

func (p *page) rowBytes() int { return kernel.CeilDiv(p.chunkWidth*p.interleaved()*p.bits, 8) }

// readRow writes row y to dst, where pixels lie step apart.
func (p *page) readRow(y int, dst []float32, step int) error {
	if err := p.load(y / p.chunkHeight); err != nil {
		return err
	}
	for i, chunk := range p.chunks {
		plane, left := i/p.across, i%p.across*p.chunkWidth
		if chunk != nil {
			chunk = chunk[y%p.chunkHeight*p.rowBytes():]
		}
		for sample := range p.interleaved() {
			p.unpack(dst[left*step+plane+sample:], step, chunk, sample, min(p.chunkWidth, p.width-left))
		}
	}
	return nil
}

// load decodes a row of chunks.
func (p *page) load(row int) error {
	if row == p.loaded {
		return nil
	}
	if count := p.across * p.down * p.planes; len(p.offsets) < count {
		p.offsets = append(p.numbers(tagTileOffsets, count), p.numbers(tagStripOffsets, count)...)
		p.lengths = append(p.numbers(tagTileByteCounts, count), p.numbers(tagStripByteCounts, count)...)
		if len(p.offsets) < count {
			return malformed("its list of strips or tiles is cut short")
		}
	}
	p.chunks, p.loaded = p.chunks[:0], -1
	for i := range p.planes * p.across {
		chunk, err := p.decodeChunk((i/p.across*p.down+row)*p.across+i%p.across,
			min(p.chunkHeight, p.height-row*p.chunkHeight))
		if err != nil {
			return err
		}
		p.chunks = append(p.chunks, chunk)
	}
	p.loaded = row
	return nil
}
