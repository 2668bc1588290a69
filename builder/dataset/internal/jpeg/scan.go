package jpeg

import (
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// maxUnitBlocks is the most blocks that a minimum coded unit may have.
const maxUnitBlocks = 10

// scan is one pass over some components.
type scan struct {
	parts [4]scanPart
	count int
	// first and last bound the coefficients. The scan adds their bits from low up to, if it refines them, high.
	first, last int
	high, low   uint
	// emptyBlocks counts the blocks still to come that an end-of-band run covers.
	emptyBlocks int
}

// scanPart is a component within a scan.
type scanPart struct {
	*component
	// tables numbers its tables for the DC and the AC coefficients.
	tables [2]byte
	dc, ac *huffmanTable
	// unitH and unitV count its blocks in a unit of this scan.
	unitH, unitV int
	// previous is the last block's DC coefficient, and context what arithmetic coding made of it.
	previous int32
	context  int
}

func (d *Decoder) readScanHeader(body []byte) (s scan, err error) {
	if len(body) == 0 || body[0] == 0 || int(body[0]) > d.Components || len(body) < 4+2*int(body[0]) {
		return s, malformed("a scan's header is invalid")
	}
	s.count, s.last = int(body[0]), 63
	if tail := body[1+2*s.count:]; d.progressive { // sequential files often have nonsense here
		s.first, s.last, s.high, s.low = int(tail[0]), int(tail[1]), uint(tail[2]>>4), uint(tail[2]&15)
		if s.first > s.last || s.last > 63 || s.low > 13 || s.first == 0 && s.last > 0 || s.first > 0 && s.count > 1 {
			return s, malformed("a scan's range of coefficients is invalid")
		}
	}
	var taken [len(d.components)]bool // some encoders give all components one number
	blocks := 0
	for i := range s.count {
		index := 0
		for index < d.Components && (taken[index] || d.components[index].id != body[1+2*i]) {
			index++
		}
		if index == d.Components {
			return s, malformed("a scan names an unknown component")
		}
		taken[index] = true
		if s.parts[i], err = d.beginPart(&s, &d.components[index], body[2+2*i]); err != nil {
			return s, err
		}
		blocks += s.parts[i].unitH * s.parts[i].unitV
	}
	if blocks > maxUnitBlocks {
		return s, malformed("its sampling factors are too large")
	}
	return s, nil
}

func (d *Decoder) beginPart(s *scan, c *component, tables byte) (p scanPart, err error) {
	p = scanPart{component: c, tables: [2]byte{tables >> 4 & 3, tables & 3}, unitH: 1, unitV: 1}
	if s.count > 1 {
		p.unitH, p.unitV = c.h, c.v
	}
	if c.begun == 0 {
		if !d.quantDefined[c.quantIndex] {
			return p, malformed("a quantisation table is missing")
		}
		c.quant = d.quant[c.quantIndex]
	}
	band := ^uint64(0) >> (63 - s.last + s.first) << s.first
	if c.begun |= band; s.low == 0 {
		c.finished |= band
	}
	if !d.arithmetic && s.first == 0 && s.high == 0 {
		p.dc, err = d.huffmanTable(dcClass, p.tables[dcClass])
	}
	if !d.arithmetic && s.last > 0 && err == nil {
		p.ac, err = d.huffmanTable(acClass, p.tables[acClass])
	}
	return p, err
}

// decodeScan returns the share of its units for which there was no data.
func (d *Decoder) decodeScan(s *scan) (lost float64) {
	parts := s.parts[:s.count]
	lead := &parts[0]
	if s.first > 0 && lead.side == 1 {
		return 0
	}
	across := kernel.CeilDiv(d.Width*lead.h, 8*d.maxH*lead.unitH)
	down := kernel.CeilDiv(d.Height*lead.v, 8*d.maxV*lead.unitV)
	missing, intervals, left := 0, 0, 0
	for y := range down {
		for x := range across {
			if left == 0 {
				d.beginInterval(s, intervals)
				intervals, left = intervals+1, d.restartInterval
			}
			left--
			present := !d.bits.exhausted() || s.emptyBlocks > 0
			if d.arithmetic { // whose encoder drops zeros from the end of its data
				present = !d.bits.exhausted() || len(d.rest) > 0
			}
			if !present {
				missing++
			}
			for i := range parts {
				d.decodeUnit(s, &parts[i], x, y, present)
			}
		}
	}
	return float64(missing) / float64(across*down)
}

// beginInterval starts on the data after the given number of restart markers.
func (d *Decoder) beginInterval(s *scan, restarts int) {
	if restarts == 0 || d.findRestart((restarts-1)%8) {
		d.rest = d.bits.load(d.rest)
	} else {
		d.bits.load(nil)
	}
	s.emptyBlocks = 0
	for i := range s.parts {
		s.parts[i].previous, s.parts[i].context = 0, 0
	}
	if d.arithmetic {
		d.arith.reset(&d.bits)
	}
}

// findRestart consumes the restart marker of that number, as libjpeg does. One
// or two ahead means that this interval is lost; one or two behind is passed
// over; any other is taken to be misnumbered.
func (d *Decoder) findRestart(number int) bool {
	for {
		marker := d.peekMarker()
		ahead := (marker - rst0 - number) & 7
		isRestart := marker >= rst0 && marker <= rst7
		if isRestart && slices.Contains([]int{1, 2}, ahead) || !isRestart && marker >= sof0 {
			return false
		}
		if d.rest = d.rest[2:]; isRestart && ahead < 6 {
			return true
		}
	}
}

// decodeUnit decodes a component's blocks in one unit.
func (d *Decoder) decodeUnit(s *scan, p *scanPart, unitX, unitY int, present bool) {
	for y := unitY * p.unitV; y < (unitY+1)*p.unitV; y++ {
		for x := unitX * p.unitH; x < (unitX+1)*p.unitH; x++ {
			switch {
			case d.progressive && present:
				d.addToBlock(s, p, y*p.across+x)
			case d.progressive:
			case present && p.side == 1 && !d.arithmetic:
				p.setMean(x, y, d.bits.readDC(p))
				d.bits.skipAC(p.ac)
			default:
				var b block
				if present && d.arithmetic {
					b[0] = d.arith.readDC(p, d.conditioning[dcClass][p.tables[dcClass]])
					d.arith.readAC(s, p, &b, d.conditioning[acClass][p.tables[acClass]])
				} else if present {
					b[0] = d.bits.readDC(p)
					d.bits.readAC(p.ac, &b)
				}
				p.transform(x, y, &b)
			}
		}
	}
}

// addToBlock adds what a progressive scan has for one block.
func (d *Decoder) addToBlock(s *scan, p *scanPart, index int) {
	if s.first > 0 {
		switch b := &p.blocks[index]; {
		case d.arithmetic && s.high == 0:
			d.arith.readAC(s, p, b, d.conditioning[acClass][p.tables[acClass]])
		case d.arithmetic:
			d.arith.refineAC(s, p, b)
		case s.high == 0:
			d.bits.readBand(s, p.ac, b)
		default:
			d.bits.refineBand(s, p.ac, b)
		}
		return
	}
	var dc *int16
	if p.side == 1 {
		dc = &p.means[index]
	} else {
		dc = &p.blocks[index][0]
	}
	switch {
	case d.arithmetic && s.high == 0:
		*dc = d.arith.readDC(p, d.conditioning[dcClass][p.tables[dcClass]]) << s.low
	case d.arithmetic:
		*dc |= int16(d.arith.evenBit()) << s.low
	case s.high == 0:
		*dc = d.bits.readDC(p) << s.low
	default:
		*dc |= int16(d.bits.read(1)) << s.low
	}
}
