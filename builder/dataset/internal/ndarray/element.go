package ndarray

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/x448/float16"
)

// element is the type of an array's values. The kinds are NumPy's: b for bool,
// u, i and f for numbers, S for bytes and U for UTF-32.
type element struct {
	kind      byte
	size      int
	bigEndian bool
}

func (e element) supported() bool {
	switch e.kind {
	case 'b', 'u', 'i':
		return e.size == 1 || e.size == 2 || e.size == 4 || e.size == 8
	case 'f':
		return e.size == 2 || e.size == 4 || e.size == 8
	}
	return e.IsText() && e.size > 0
}

// IsText reports whether the values are strings.
func (e element) IsText() bool { return e.kind == 'S' || e.kind == 'U' }

// IsUint8 reports whether the values are unsigned bytes.
func (e element) IsUint8() bool { return e.kind == 'u' && e.size == 1 }

func (e element) bits(raw []byte) uint64 {
	if !e.bigEndian && len(raw) == 4 {
		return uint64(binary.LittleEndian.Uint32(raw))
	}
	var bits uint64
	for i, b := range raw {
		if e.bigEndian {
			i = len(raw) - 1 - i
		}
		bits |= uint64(b) << (8 * i)
	}
	return bits
}

func (e element) number(raw []byte) float64 {
	bits := e.bits(raw[:e.size])
	switch {
	case e.kind == 'i':
		unused := 64 - 8*e.size
		return float64(int64(bits<<unused) >> unused)
	case e.kind != 'f':
		return float64(bits)
	case e.size == 8:
		return math.Float64frombits(bits)
	case e.size == 4:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return float64(float16.Frombits(uint16(bits)).Float32())
}

func (e element) convert(dst []float32, raw []byte) {
	if e.IsUint8() {
		for i, b := range raw[:len(dst)] {
			dst[i] = float32(b)
		}
		return
	}
	for i := range dst {
		dst[i] = float32(e.number(raw[i*e.size:]))
	}
}

func (e element) text(raw []byte) string {
	switch e.kind {
	case 'S':
		return strings.TrimRight(string(raw[:e.size]), "\x00")
	case 'U':
		runes := make([]rune, e.size/4)
		for i := range runes {
			runes[i] = rune(e.bits(raw[4*i:][:4]))
		}
		return strings.TrimRight(string(runes), "\x00")
	}
	return strconv.FormatFloat(e.number(raw)+0, 'f', -1, 64)
}
