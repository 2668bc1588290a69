package tiff

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/x448/float16"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// unpack writes one sample of each of n pixels in a row, step apart. A nil row gives zeros.
func (p *page) unpack(dst []float32, step int, row []byte, sample, n int) {
	interleaved := p.interleaved()
	switch {
	case row == nil:
		for x := range n {
			dst[x*step] = 0
		}
	case p.format == unsigned && p.bits == 8:
		for x := range n {
			dst[x*step] = float32(row[x*interleaved+sample])
		}
	default:
		for x := range n {
			dst[x*step] = p.value(p.bitsOf(row, x*interleaved+sample))
		}
	}
}

// bitsOf returns the bits of sample i in a row.
func (p *page) bitsOf(row []byte, i int) (word uint64) {
	switch p.bits {
	case 8:
		return uint64(row[i])
	case 16:
		return uint64(p.order.Uint16(row[2*i:]))
	case 24:
		return p.unsigned(row[3*i:][:3])
	case 32:
		return uint64(p.order.Uint32(row[4*i:]))
	case 64:
		return p.order.Uint64(row[8*i:])
	}
	end := (i + 1) * p.bits
	for _, b := range row[i*p.bits/8 : (end+7)/8] {
		word = word<<8 | uint64(b)
	}
	return word >> (-end & 7) & (1<<p.bits - 1)
}

func (p *page) value(word uint64) float32 {
	switch {
	case p.format == unsigned:
		return float32(word)
	case p.format == signed:
		return float32(int64(word) << (64 - p.bits) >> (64 - p.bits))
	case p.bits == 16:
		return float16.Frombits(uint16(word)).Float32()
	case p.bits == 32:
		return math.Float32frombits(uint32(word))
	}
	return float32(math.Float64frombits(word))
}

// undoPredictor turns a row of differences between neighbours back into samples.
func (p *page) undoPredictor(row []byte) {
	size, distance := p.bits/8, p.interleaved()
	// place gives the position in a sample of its byte of that significance.
	place := func(significance int) int { return significance }
	if p.order == binary.BigEndian {
		place = func(significance int) int { return size - 1 - significance }
	}
	if p.predictor == 2 && size > 1 {
		for i := distance; i < len(row)/size; i++ {
			sum := p.bitsOf(row, i) + p.bitsOf(row, i-distance)
			for b := range size {
				row[i*size+place(b)] = byte(sum >> (8 * b))
			}
		}
		return
	}
	for i := distance; i < len(row); i++ {
		row[i] += row[i-distance]
	}
	if p.predictor == 3 { // which sorts the bytes by significance, the highest first
		sorted, count := slices.Clone(row), len(row)/size
		for b := range size {
			for i, value := range sorted[(size-1-b)*count:][:count] {
				row[i*size+place(b)] = value
			}
		}
	}
}

// spreadChroma gives each pixel the chroma of its unit: across×down lumas, then Cb and Cr.
func spreadChroma(units []byte, width, rows, across, down int) []byte {
	pixels := make([]byte, 0, 3*width*rows)
	for y := range rows {
		for x := range width {
			unit := units[(y/down*kernel.CeilDiv(width, across)+x/across)*(across*down+2):]
			pixels = append(pixels, unit[y%down*across+x%across], unit[across*down], unit[across*down+1])
		}
	}
	return pixels
}
