package jpeg

import (
	"bytes"
	"image"
	standard "image/jpeg"
	"sync"
)

const (
	dcClass, acClass = 0, 1
	// lookahead is the length of the longest code that one look-up finds.
	lookahead = 10
)

// code is a Huffman code with all that follows from its symbol, a byte each.
type code uint32

func newCode(length, symbol byte) code {
	run, size := symbol>>4, symbol&15
	advance := run + 1
	if size == 0 && run != 15 {
		advance = 64
	}
	return code(length+size) | code(advance)<<8 | code(size)<<16 | code(run)<<24
}

// bits counts those of the code and of the number that follows it.
func (c code) bits() uint { return uint(c & 63) }

// advance counts the coefficients that the code accounts for in a sequential scan.
func (c code) advance() int { return int(uint8(c >> 8)) }

func (c code) size() uint { return uint(c >> 16 & 15) }

func (c code) run() int { return int(c >> 24) }

// number returns the signed number after the code, where window begins with the code.
func (c code) number(window uint64) int32 {
	mask := int32(1)<<c.size() - 1
	value := int32(window>>(-c.bits()&63)) & mask
	return value - mask&((2*value-mask)>>31) // the lower half stands for negative numbers
}

type huffmanTable struct {
	// definition is the counts by length and the symbols, as a file gives them.
	definition []byte
	short      [1 << lookahead]code
	// For each length, end is the first code that is too large, and offset leads from a code to its symbol.
	end, offset [17]int32
}

func (d *Decoder) readHuffmanTables(body []byte) error {
	for len(body) > 16 {
		class, index, end := body[0]>>4, body[0]&15, 17
		for _, count := range body[1:17] {
			end += int(count)
		}
		if class > 1 || index > 3 || end > len(body) || !d.huffman[class][index].define(body[1:end]) {
			return malformed("a Huffman table is invalid")
		}
		d.huffmanDefined[class][index], body = true, body[end:]
	}
	return nil
}

// define reports whether the definition is valid.
func (t *huffmanTable) define(definition []byte) bool {
	if bytes.Equal(definition, t.definition) { // as it is for most files of a data set
		return true
	}
	t.definition = t.definition[:0]
	clear(t.short[:])
	next, symbol := int32(0), int32(16)
	for length := 1; length <= 16; length++ {
		count := int32(definition[length-1])
		if t.end[length], t.offset[length] = next+count, symbol-next; next+count > 1<<length {
			return false
		}
		for i := int32(0); i < count && length <= lookahead; i++ {
			c, spread := newCode(byte(length), definition[symbol+i]), lookahead-length
			entries := t.short[(next+i)<<spread:][:1<<spread]
			for j := range entries {
				entries[j] = c
			}
		}
		next, symbol = 2*(next+count), symbol+count
	}
	t.definition = append(t.definition, definition...)
	return true
}

// find returns the code that window begins with.
func (t *huffmanTable) find(window uint64) code {
	if c := t.short[window>>(64-lookahead)]; c != 0 {
		return c
	}
	return t.findLong(window)
}

func (t *huffmanTable) findLong(window uint64) code {
	for length := lookahead + 1; length <= 16; length++ {
		if value := int32(window >> (64 - length)); value < t.end[length] {
			return newCode(byte(length), t.definition[value+t.offset[length]])
		}
	}
	return newCode(17, 0) // as libjpeg takes an invalid code
}

func (d *Decoder) huffmanTable(class int, index byte) (*huffmanTable, error) {
	switch {
	case d.huffmanDefined[class][index]:
		return &d.huffman[class][index], nil
	case index < 2:
		return &standardTables()[class][index], nil
	}
	return nil, malformed("a Huffman table is missing")
}

// standardTables are those of the standard's Annex K, which frames of video
// leave out. Go's encoder writes them into every file.
var standardTables = sync.OnceValue(func() *[2][4]huffmanTable {
	var file bytes.Buffer
	var d Decoder
	_ = standard.Encode(&file, image.NewRGBA(image.Rect(0, 0, 1, 1)), nil) // neither can fail
	_ = d.ReadHeader(file.Bytes())
	return &d.huffman
})
