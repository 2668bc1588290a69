package ndarray

import (
	"errors"
	"io"
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// maxRead bounds the bytes that one read takes for several rows.
const maxRead = 1 << 20

// Array is an array in a file. Its rows lie along the first axis.
type Array struct {
	Shape []int
	element

	file    *io.SectionReader
	offset  int64
	stride  int64 // from row to row, in C order
	fortran bool
}

// Len returns the number of rows.
func (a *Array) Len() int { return a.Shape[0] }

// RowSize returns the number of values in a row.
func (a *Array) RowSize() int {
	size := 1
	for _, n := range a.Shape[1:] {
		size *= n
	}
	return size
}

// AsRow returns the whole array as the one row of another.
func (a *Array) AsRow() *Array {
	row := *a
	row.Shape, row.stride = append([]int{1}, a.Shape...), a.stride*int64(a.Len())
	return &row
}

// Read writes the given rows, which must ascend, to dst in C order.
func (a *Array) Read(rows []int, dst []float32) error {
	if a.IsText() {
		return errors.New("the array holds strings, not numbers")
	}
	size := a.RowSize()
	if !a.fortran {
		return a.gather(rows, a.offset, a.stride, size*a.size, func(i int, raw []byte) {
			a.convert(dst[i*size:][:size], raw)
		})
	}
	// In Fortran order, the values that all rows have at one position are adjacent.
	column := int64(a.Len() * a.size)
	if len(rows) == a.Len() { // all columns, in long reads
		return a.gather(linalg.Indices(size), a.offset, column, int(column), func(position int, raw []byte) {
			at := a.positionInC(position)
			for i := range rows {
				dst[i*size+at] = float32(a.number(raw[i*a.size:]))
			}
		})
	}
	for position := range size {
		at := a.positionInC(position)
		err := a.gather(rows, a.offset+int64(position)*column, int64(a.size), a.size, func(i int, raw []byte) {
			dst[i*size+at] = float32(a.number(raw))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// positionInC converts a position within a row from Fortran order.
func (a *Array) positionInC(position int) int {
	at := 0
	for _, n := range a.Shape[1:] {
		at, position = at*n+position%n, position/n
	}
	return at
}

// Strings returns the first value of each row as text.
func (a *Array) Strings() ([]string, error) {
	texts, stride := make([]string, a.Len()), a.stride
	if a.fortran {
		stride = int64(a.size)
	}
	return texts, a.gather(linalg.Indices(a.Len()), a.offset, stride, a.size, func(i int, raw []byte) {
		texts[i] = a.text(raw)
	})
}

// gather visits size bytes at offset+row×stride for each row, and joins the
// reads of rows that lie close together.
func (a *Array) gather(rows []int, offset, stride int64, size int, visit func(i int, raw []byte)) error {
	const maxGap = 8 << 10
	var raw []byte
	for first, end := 0, 0; first < len(rows); first = end {
		distance := func(i int) int64 { return int64(rows[i]-rows[first]) * stride }
		for end = first + 1; end < len(rows) && distance(end) < maxRead &&
			distance(end)-distance(end-1) <= int64(size)+maxGap; {
			end++
		}
		length := int(distance(end-1)) + size
		raw = slices.Grow(raw[:0], length)[:length]
		if n, err := a.file.ReadAt(raw, offset+int64(rows[first])*stride); n < length {
			return err
		}
		for i := first; i < end; i++ {
			visit(i, raw[distance(i):])
		}
	}
	return nil
}
