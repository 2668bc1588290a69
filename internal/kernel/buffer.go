package kernel

import (
	"math"
	"unsafe"
)

// slack is the room after a buffer, in elements: the widest vector.
const slack = 16

// Word is an element that fills one lane of a vector.
type Word interface{ float32 | int32 }

// Alloc returns n zeros that start on a cache line and have room after them.
func Alloc[T Word](n int) []T {
	raw := make([]T, n+2*slack)
	preferHugePages(unsafe.Pointer(&raw[0]), 4*uintptr(n))
	skip := int(-uintptr(unsafe.Pointer(&raw[0])) % 64 / 4)
	return raw[skip : skip+n]
}

// Fits reports whether Grow can resize buffer to n elements in place.
func Fits[T Word](buffer []T, n int) bool { return cap(buffer) >= n+slack }

// Grow returns *buffer resized to n elements of unspecified value.
func Grow[T Word](buffer *[]T, n int) []T {
	if !Fits(*buffer, n) {
		*buffer = Alloc[T](n)
	}
	*buffer = (*buffer)[:n]
	return *buffer
}

// asWords views words as floats, for kernels that only move or match them.
func asWords[T Word](s []T) []float32 { return unsafe.Slice((*float32)(unsafe.Pointer(&s[0])), len(s)) }

// first returns the address of s[0], having checked that s has n elements.
func first[T Word](s []T, n int) *T {
	_ = s[n-1]
	return &s[0]
}

// firstWithSlack also checks that a whole vector fits at the last of them.
func firstWithSlack[T Word](s []T, n int) *T {
	_ = s[:n+slack-1]
	return first(s, n)
}

// Matrix is a view of rows that lie Stride apart. With a Stride of zero every
// row is the same memory: a broadcast when read, a sum when added to.
type Matrix struct {
	Data   []float32
	Stride int
}

// Rows views data as rows that lie stride apart.
func Rows(data []float32, stride int) Matrix { return Matrix{data, stride} }

// Row views data as a single row, repeated as often as needed.
func Row(data []float32) Matrix { return Matrix{Data: data} }

// From returns the view that starts at the given row and column.
func (m Matrix) From(row, col int) Matrix { return Matrix{m.Data[row*m.Stride+col:], m.Stride} }

func (m Matrix) row(i, cols int) []float32 { return m.Data[i*m.Stride:][:cols] }

func (m Matrix) first(rows, cols int) *float32 { return first(m.Data, (rows-1)*m.Stride+cols) }

// Offsets is a table of positions in a buffer. It knows its running maximum,
// so a kernel checks its bounds without reading the table.
type Offsets struct {
	at, highest []int32
}

// NewOffsets tabulates offset for 0 to n−1.
func NewOffsets(n int, offset func(i int) int) Offsets {
	// A product reads a whole tile's rows, so the table has harmless zeros after it.
	o := Offsets{Alloc[int32](n), make([]int32, n)}
	highest := 0
	for i := range n {
		v := offset(i)
		if v < 0 || v > math.MaxInt32 {
			panic("kernel: offset out of range")
		}
		highest = max(highest, v)
		o.at[i], o.highest[i] = int32(v), int32(highest)
	}
	return o
}

// Strided returns the n offsets 0, step, 2·step and so on.
func Strided(n, step int) Offsets { return NewOffsets(n, func(i int) int { return i * step }) }

// Len returns the number of offsets.
func (o Offsets) Len() int { return len(o.at) }

// At returns offset i.
func (o Offsets) At(i int) int { return int(o.at[i]) }

// Head returns the first n offsets.
func (o Offsets) Head(n int) Offsets { return Offsets{o.at[:n], o.highest[:n]} }

// Where returns the offsets at which values is not zero, stored in scratch.
func (o Offsets) Where(values []float32, scratch *[]int32) Offsets {
	kept, n := Grow(scratch, len(o.at)), 0
	for _, at := range o.at {
		kept[n] = at
		n += boolToInt(math.Float32bits(values[at]) != 0) // no branch, which would be mispredicted
	}
	return Offsets{kept[:n], o.highest[len(o.at)-n:]}
}

func (o Offsets) max() int { return int(o.highest[len(o.highest)-1]) }
