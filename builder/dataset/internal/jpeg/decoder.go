package jpeg

import (
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

// Densest is the most pixels that a byte of Huffman-coded data can describe.
const Densest = 1024

// maxScans bounds the passes over a progressive image. Encoders make about ten.
const maxScans = 100

// Decoder reads one image at a time, and reuses its buffers.
type Decoder struct {
	frame
	rest       []byte // of the file
	components [4]component
	quant      [4][64]int32
	huffman    [2][4]huffmanTable
	bits       bitReader
	arith      arithmeticDecoder
	// reduction is 1, 2, 4 or 8.
	reduction int
}

type block = [64]int16

// component is one plane of the image.
type component struct {
	id, quantIndex byte
	// h and v count its blocks in a minimum coded unit.
	h, v  int
	quant [64]int32
	// across and down count its blocks, padded to whole units.
	across, down int
	// side is the number of samples that a block gives along each axis.
	side int
	// width and height count the samples that lie within the image.
	width, height, stride int
	samples               []byte
	// A progressive image's coefficients gather in blocks or, where side is 1, in means.
	blocks []block
	means  []int16
	// begun and finished have a bit for each coefficient whose first, or last, scan was met.
	begun, finished uint64
	upsampled       []byte
}

// Decode decodes the image whose header was read, with its sides divided by 1,
// 2, 4 or 8 and rounded up. It returns the share of the picture that is missing.
func (d *Decoder) Decode(reduction int) (lost float64, err error) {
	if err := d.layOut(reduction); err != nil {
		return 0, err
	}
	marker := sos
	for scans := 0; marker == sos; scans++ {
		header, whole := d.segment()
		if !whole {
			break
		}
		if scans == maxScans {
			return 0, malformed("it has more than 100 scans")
		}
		s, err := d.readScanHeader(header)
		if err != nil {
			return 0, err
		}
		if missing := d.decodeScan(&s); s.high == 0 {
			lost = max(lost, missing)
		}
		if d.complete() {
			break
		}
		if marker, err = d.readToScan(); err != nil {
			return 0, err
		}
	}
	for i := range d.Components {
		// An encoder may leave out detail, but then it ends the image properly.
		if c := &d.components[i]; c.begun&1 == 0 || marker != eoi && !d.complete() {
			return 0, malformed("it ends before its last scan")
		} else if d.progressive {
			c.transformAll()
		}
	}
	return lost, nil
}

func (d *Decoder) complete() bool {
	for i := range d.Components {
		if ^d.components[i].finished != 0 {
			return false
		}
	}
	return true
}

func (d *Decoder) layOut(reduction int) error {
	d.reduction = reduction
	side := 8 / reduction
	for i := range d.Components {
		c := &d.components[i]
		if d.maxH%c.h != 0 || d.maxV%c.v != 0 {
			return malformed("its components' resolutions are not multiples of each other")
		}
		// A subsampled component is reduced less, rather than enlarged again.
		for c.side = side; c.side < 8 && d.maxH*side%(2*c.h*c.side) == 0 && d.maxV*side%(2*c.v*c.side) == 0; {
			c.side *= 2
		}
		c.across, c.down = kernel.CeilDiv(d.Width, 8*d.maxH)*c.h, kernel.CeilDiv(d.Height, 8*d.maxV)*c.v
		c.width, c.height = kernel.CeilDiv(d.Width*c.h*c.side, 8*d.maxH), kernel.CeilDiv(d.Height*c.v*c.side, 8*d.maxV)
		c.stride = c.across*c.side + overshoot
		c.samples = pixels.Sized(c.samples, c.stride*c.down*c.side)
		c.begun, c.finished = 0, 0
		if d.progressive && c.side == 1 {
			c.blocks, c.means = c.blocks[:0], pixels.Sized(c.means, c.across*c.down)
			clear(c.means)
		} else if d.progressive {
			c.blocks, c.means = pixels.Sized(c.blocks, c.across*c.down), c.means[:0]
			clear(c.blocks)
		}
	}
	return nil
}

func (c *component) transformAll() {
	for i, mean := range c.means {
		c.setMean(i%c.across, i/c.across, mean)
	}
	for i := range c.blocks {
		c.transform(i%c.across, i/c.across, &c.blocks[i])
	}
}

func (c *component) setMean(x, y int, coefficient int16) {
	c.samples[y*c.stride+x] = clamp((int32(coefficient)*c.quant[0]+4)>>3 + 128)
}

func (c *component) transform(x, y int, b *block) {
	if c.side == 1 {
		c.setMean(x, y, b[0])
		return
	}
	inverseDCT(c.samples[(y*c.stride+x)*c.side:], c.stride, b, &c.quant, &bases[c.side/4])
}

func clamp(value int32) byte { return byte(min(max(value, 0), 255)) }
