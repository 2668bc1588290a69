package tiff

import (
	"strconv"
	"strings"
	"sync"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// The codes of ITU-T T.4 for white and for black runs of 0 to 63 pixels, and then
// of each multiple of 64. Those from 1792 on are the same for both.
const (
	whiteCodes = `00110101 000111 0111 1000 1011 1100 1110 1111 10011 10100 00111 01000 001000 000011 110100 110101
		101010 101011 0100111 0001100 0001000 0010111 0000011 0000100 0101000 0101011 0010011 0100100 0011000 00000010
		00000011 00011010 00011011 00010010 00010011 00010100 00010101 00010110 00010111 00101000 00101001 00101010
		00101011 00101100 00101101 00000100 00000101 00001010 00001011 01010010 01010011 01010100 01010101 00100100
		00100101 01011000 01011001 01011010 01011011 01001010 01001011 00110010 00110011 00110100
		11011 10010 010111 0110111 00110110 00110111 01100100 01100101 01101000 01100111 011001100 011001101 011010010
		011010011 011010100 011010101 011010110 011010111 011011000 011011001 011011010 011011011 010011000 010011001
		010011010 011000 010011011 `
	blackCodes = `0000110111 010 11 10 011 0011 0010 00011 000101 000100 0000100 0000101 0000111 00000100 00000111
		000011000 0000010111 0000011000 0000001000 00001100111 00001101000 00001101100 00000110111 00000101000
		00000010111 00000011000 000011001010 000011001011 000011001100 000011001101 000001101000 000001101001
		000001101010 000001101011 000011010010 000011010011 000011010100 000011010101 000011010110 000011010111
		000001101100 000001101101 000011011010 000011011011 000001010100 000001010101 000001010110 000001010111
		000001100100 000001100101 000001010010 000001010011 000000100100 000000110111 000000111000 000000100111
		000000101000 000001011000 000001011001 000000101011 000000101100 000001011010 000001100110 000001100111
		0000001111 000011001000 000011001001 000001011011 000000110011 000000110100 000000110101 0000001101100
		0000001101101 0000001001010 0000001001011 0000001001100 0000001001101 0000001110010 0000001110011 0000001110100
		0000001110101 0000001110110 0000001110111 0000001010010 0000001010011 0000001010100 0000001010101 0000001011010
		0000001011011 0000001100100 0000001100101 `
	longCodes = `00000001000 00000001100 00000001101 000000010010 000000010011 000000010100 000000010101 000000010110
		000000010111 000000011100 000000011101 000000011110 000000011111`
	// modeCodes are for a change from 3 left to 3 right of the one above, then pass and horizontal.
	modeCodes                = "0000010 000010 010 1 011 000011 0000011 0001 001"
	passMode, horizontalMode = 7, 8
	longestCode              = 13
)

// faxTable gives, for the bits at hand, the length of their code and its place in the list.
type faxTable [1 << longestCode]struct{ length, index uint8 }

// faxTables are for white runs, black runs and modes.
var faxTables = sync.OnceValue(func() *[3]faxTable {
	var tables [3]faxTable
	for t, list := range []string{whiteCodes + longCodes, blackCodes + longCodes, modeCodes} {
		for index, code := range strings.Fields(list) {
			value, _ := strconv.ParseUint(code, 2, 16)
			spread := longestCode - len(code)
			for i := value << spread; i < (value+1)<<spread; i++ {
				tables[t][i].length, tables[t][i].index = uint8(len(code)), uint8(index)
			}
		}
	}
	return &tables
})

// faxReader describes a row by the places at which its colour changes, from white.
type faxReader struct {
	data            []byte
	position, width int
	above, changes  []int
	failed          bool
}

// decodeFax returns rows of bits that are set in black runs, as many as can be
// decoded. Group 3 outlives errors of transmission in up to a tenth of its rows.
func decodeFax(data []byte, width, rows, compression int, mixed bool) (bitmap []byte) {
	r, bad := faxReader{data: data, width: width}, 0
	for range rows {
		relative := compression == faxGroup4
		switch compression {
		case faxRuns:
			r.position = kernel.CeilDiv(r.position, 8) * 8
		case faxGroup3:
			r.skipEndOfLine()
			if relative = mixed && r.peek(1) == 0; mixed {
				r.position++
			}
		}
		r.above, r.changes, r.failed = r.changes, r.above[:0], false
		if relative {
			r.readRelative()
		} else {
			for x := 0; x < width && !r.failed; {
				x = r.readRun(x)
			}
		}
		if r.failed {
			if bad++; compression != faxGroup3 || bad > rows/10 {
				break
			}
		}
		bitmap = r.appendRow(bitmap)
	}
	return bitmap
}

func (r *faxReader) peek(n int) int {
	window := 0
	for i := r.position / 8; i < r.position/8+3; i++ {
		if window <<= 8; i < len(r.data) {
			window |= int(r.data[i])
		}
	}
	return window >> (24 - n - r.position%8) & (1<<n - 1)
}

// skipEndOfLine passes eleven or more zeros and a one. After an error it searches for them.
func (r *faxReader) skipEndOfLine() {
	for r.failed && r.peek(11) != 0 {
		r.position++
	}
	if r.peek(11) == 0 {
		for r.peek(1) == 0 && r.position < 8*len(r.data) {
			r.position++
		}
		r.position++
	}
}

func (r *faxReader) readCode(table int) int {
	code := faxTables()[table][r.peek(longestCode)]
	r.position += int(code.length)
	r.failed = r.failed || code.length == 0
	return int(code.index)
}

// readRun reads a run from x in the present colour, and returns its end.
func (r *faxReader) readRun(x int) int {
	index := r.readCode(len(r.changes) % 2)
	for ; index >= 64; index = r.readCode(len(r.changes) % 2) {
		x += 64 * (index - 63)
	}
	r.changes = append(r.changes, min(x+index, r.width))
	return min(x+index, r.width)
}

// readRelative reads a row that is coded by how it differs from the one above (T.4, 4.2).
func (r *faxReader) readRelative() {
	above := func(i int) int {
		if i < len(r.above) {
			return r.above[i]
		}
		return r.width
	}
	for x, next := -1, 0; x < r.width && !r.failed; {
		for above(next) <= x {
			next++
		}
		opposite := next + (next+len(r.changes))%2
		switch mode := r.readCode(2); mode {
		case passMode:
			x = above(opposite + 1)
		case horizontalMode:
			x = r.readRun(r.readRun(max(x, 0)))
		default:
			x = min(max(above(opposite)+mode-3, x, 0), r.width)
			r.changes = append(r.changes, x)
		}
	}
}

func (r *faxReader) appendRow(bitmap []byte) []byte {
	start := len(bitmap)
	bitmap = append(bitmap, make([]byte, kernel.CeilDiv(r.width, 8))...)
	for i := 0; i < len(r.changes) && !r.failed; i += 2 {
		end := r.width
		if i+1 < len(r.changes) {
			end = r.changes[i+1]
		}
		for x := r.changes[i]; x < end; x++ {
			bitmap[start+x/8] |= 0x80 >> (x % 8)
		}
	}
	return bitmap
}
