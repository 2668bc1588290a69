package jpeg

import (
	"bytes"
	"encoding/binary"
)

// padding is more than the bytes that a unit can take, at 32 bits a coefficient.
// With so many zeros after the data, its end is looked for only between units.
const padding = maxUnitBlocks*64*4 + 32

// bitReader reads the Huffman-coded data between two markers.
type bitReader struct {
	data   []byte
	length int // without the padding
	next   int
	// window has count unread bits at its top.
	window uint64
	count  uint
}

// load takes the data up to the next marker, without the zero that follows each
// 0xff, and returns the rest.
func (r *bitReader) load(file []byte) (rest []byte) {
	data := r.data[:0]
	for {
		i := bytes.IndexByte(file, 0xff)
		if i < 0 || i+1 == len(file) {
			// A download that broke off may have left zeros, which would pass for codes.
			data, file = bytes.TrimRight(append(data, file...), "\x00"), nil
			break
		}
		if file[i+1] == 0xff { // a fill byte
			data, file = append(data, file[:i]...), file[i+1:]
			continue
		}
		if file[i+1] != 0 {
			data, file = append(data, file[:i]...), file[i:]
			break
		}
		data, file = append(data, file[:i+1]...), file[i+2:]
	}
	*r = bitReader{length: len(data), data: append(data, make([]byte, padding)...)}
	return file
}

// exhausted reports whether there was no data, or more has been read than there was.
func (r *bitReader) exhausted() bool { return 8*r.next-int(r.count) > 8*r.length || r.length == 0 }

// fill tops a window up to at least 56 bits, without a branch.
func fill(data []byte, next int, window uint64, count uint) (int, uint64, uint) {
	return next + int(63-count)>>3, window | binary.BigEndian.Uint64(data[next:next+8])>>(count&63), count | 56
}

// read returns the next n bits, up to 16.
func (r *bitReader) read(n uint) int {
	if r.count < n {
		r.next, r.window, r.count = fill(r.data, r.next, r.window, r.count)
	}
	value := r.window >> 32 >> ((32 - n) & 63)
	r.window, r.count = r.window<<(n&63), r.count-n
	return int(value)
}

// readCode returns the next code, and the number that follows it.
func (r *bitReader) readCode(t *huffmanTable) (code, int32) {
	next, window, count := fill(r.data, r.next, r.window, r.count)
	c := t.find(window)
	r.next, r.window, r.count = next, window<<c.bits(), count-c.bits()
	return c, c.number(window)
}

func (r *bitReader) readDC(p *scanPart) int16 {
	_, difference := r.readCode(p.dc)
	p.previous += difference
	return int16(p.previous)
}

// readAC reads the rest of a sequential block. It and skipAC take most of the
// decoder's time, so they keep the reader's state in registers.
func (r *bitReader) readAC(t *huffmanTable, b *block) {
	data, next, window, count := r.data, r.next, r.window, r.count
	for k := 0; k < 63; {
		next, window, count = fill(data, next, window, count)
		c := t.find(window)
		if k += c.advance(); c.size() != 0 {
			b[zigzag[uint8(k)]&63] = int16(c.number(window))
		}
		window, count = window<<c.bits(), count-c.bits()
	}
	r.next, r.window, r.count = next, window, count
}

func (r *bitReader) skipAC(t *huffmanTable) {
	data, next, window, count := r.data, r.next, r.window, r.count
	for k := 0; k < 63; {
		next, window, count = fill(data, next, window, count)
		c := t.find(window)
		k, window, count = k+c.advance(), window<<c.bits(), count-c.bits()
	}
	r.next, r.window, r.count = next, window, count
}

// readBand reads the upper bits of a progressive scan's coefficients (T.81, G.1.2.2).
func (r *bitReader) readBand(s *scan, t *huffmanTable, b *block) {
	for k := s.first; k <= s.last && s.emptyBlocks == 0; k++ {
		c, value := r.readCode(t)
		if k += c.run(); c.size() != 0 {
			b[zigzag[uint8(k)]&63] = int16(value << s.low)
		} else if c.run() != 15 {
			s.emptyBlocks = 1<<c.run() + r.read(uint(c.run()))
		}
	}
	s.emptyBlocks = max(s.emptyBlocks-1, 0)
}

// refineBand adds a bit to each coefficient (T.81, G.1.2.3).
func (r *bitReader) refineBand(s *scan, t *huffmanTable, b *block) {
	k := s.first
	for ; k <= s.last && s.emptyBlocks == 0; k++ {
		c, sign := r.readCode(t)
		if c.size() == 0 && c.run() != 15 {
			s.emptyBlocks = 1<<c.run() + r.read(uint(c.run()))
			break
		}
		if k = r.refineUntilZero(s, b, k, c.run()); c.size() != 0 {
			b[zigzag[uint8(k)]&63] = int16(sign << s.low)
		}
	}
	if s.emptyBlocks > 0 {
		r.refineUntilZero(s, b, k, 64)
		s.emptyBlocks--
	}
}

// refineUntilZero refines the coefficients from k that are not zero. It passes
// over so many that are, and returns the place of the next.
func (r *bitReader) refineUntilZero(s *scan, b *block, k, zeros int) int {
	for ; k <= s.last; k++ {
		if c := &b[zigzag[uint8(k)]&63]; *c != 0 {
			refine(c, r.read(1), s.low)
		} else if zeros--; zeros < 0 {
			break
		}
	}
	return k
}

// refine adds a bit to a coefficient's magnitude.
func refine(c *int16, bit int, position uint) { *c += (*c>>15 | 1) * (int16(bit) << (position & 15)) }
