package onnxpb

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/x448/float16"
)

const maxRank = 32

// widths gives the bytes in an element of each type that can be read.
var widths = map[TensorProto_DataType]int{
	TensorProto_FLOAT: 4, TensorProto_DOUBLE: 8, TensorProto_FLOAT16: 2, TensorProto_BFLOAT16: 2,
	TensorProto_INT8: 1, TensorProto_INT16: 2, TensorProto_INT32: 4, TensorProto_INT64: 8,
	TensorProto_UINT8: 1, TensorProto_UINT16: 2, TensorProto_UINT32: 4, TensorProto_UINT64: 8,
	TensorProto_BOOL: 1,
}

// IsFloat reports whether [TensorProto.Floats] reads the type.
func (d TensorProto_DataType) IsFloat() bool {
	return d == TensorProto_FLOAT || d == TensorProto_DOUBLE || d == TensorProto_FLOAT16 || d == TensorProto_BFLOAT16
}

// IsInt reports whether [TensorProto.Ints] reads the type.
func (d TensorProto_DataType) IsInt() bool { return widths[d] > 0 && !d.IsFloat() }

// Width returns the bytes in an element of a float or integer type, else 0.
func (d TensorProto_DataType) Width() int { return widths[d] }

// Type returns the type of the tensor's elements.
func (t *TensorProto) Type() TensorProto_DataType { return TensorProto_DataType(t.GetDataType()) }

// Len returns the number of elements that the tensor's shape declares.
func (t *TensorProto) Len() (int, error) {
	if len(t.Dims) > maxRank {
		return 0, fmt.Errorf("it has %d axes; the limit is %d", len(t.Dims), maxRank)
	}
	size := int64(1)
	for _, d := range t.Dims {
		if d < 0 || d > MaxSize || size*max(d, 1) > MaxSize {
			return 0, fmt.Errorf("its shape %v is negative or has more than %d values", t.Dims, MaxSize)
		}
		size *= max(d, 1)
	}
	if slices.Contains(t.Dims, 0) {
		return 0, nil
	}
	return int(size), nil
}

// Floats returns the values of a tensor of any floating-point type.
func (t *TensorProto) Floats() ([]float32, error) {
	switch t.Type() {
	case TensorProto_DOUBLE:
		return elements(t, func(bits uint64) float32 { return float32(math.Float64frombits(bits)) })
	case TensorProto_FLOAT16:
		return elements(t, func(bits uint64) float32 { return float16.Frombits(uint16(bits)).Float32() })
	case TensorProto_BFLOAT16:
		return elements(t, func(bits uint64) float32 { return math.Float32frombits(uint32(bits) << 16) })
	}
	return elements(t, func(bits uint64) float32 { return math.Float32frombits(uint32(bits)) })
}

// Ints returns the values of a tensor of any integer or boolean type.
func (t *TensorProto) Ints() ([]int64, error) {
	switch t.Type() {
	case TensorProto_INT8, TensorProto_INT16, TensorProto_INT32:
		unused := 64 - 8*t.Type().Width()
		return elements(t, func(bits uint64) int64 { return int64(bits) << unused >> unused })
	}
	return elements(t, func(bits uint64) int64 { return int64(bits) })
}

// elements converts the bits of each element, once the data is known to be as
// long as the shape says.
func elements[T any](t *TensorProto, convert func(bits uint64) T) ([]T, error) {
	declared, err := t.Len()
	if err != nil {
		return nil, err
	}
	stored, bits := t.storage()
	if stored != declared || len(t.RawData) > 0 && len(t.RawData) != declared*t.Type().Width() {
		return nil, fmt.Errorf("its shape %v declares %d values, but it holds %d", t.Dims, declared, stored)
	}
	values := make([]T, stored)
	for i := range values {
		values[i] = convert(bits(i))
	}
	return values, nil
}

// storage returns the number of stored elements and a reader of their bits.
func (t *TensorProto) storage() (int, func(i int) uint64) {
	raw, width := t.RawData, t.Type().Width()
	switch {
	case len(raw) > 0 && width == 1:
		return len(raw), func(i int) uint64 { return uint64(raw[i]) }
	case len(raw) > 0 && width == 2:
		return len(raw) / 2, func(i int) uint64 { return uint64(binary.LittleEndian.Uint16(raw[2*i:])) }
	case len(raw) > 0 && width == 4:
		return len(raw) / 4, func(i int) uint64 { return uint64(binary.LittleEndian.Uint32(raw[4*i:])) }
	case len(raw) > 0:
		return len(raw) / 8, func(i int) uint64 { return binary.LittleEndian.Uint64(raw[8*i:]) }
	}
	switch t.Type() {
	case TensorProto_FLOAT:
		return len(t.FloatData), func(i int) uint64 { return uint64(math.Float32bits(t.FloatData[i])) }
	case TensorProto_DOUBLE:
		return len(t.DoubleData), func(i int) uint64 { return math.Float64bits(t.DoubleData[i]) }
	case TensorProto_INT64:
		return len(t.Int64Data), func(i int) uint64 { return uint64(t.Int64Data[i]) }
	case TensorProto_UINT32, TensorProto_UINT64:
		return len(t.Uint64Data), func(i int) uint64 { return t.Uint64Data[i] }
	}
	return len(t.Int32Data), func(i int) uint64 { return uint64(t.Int32Data[i]) }
}

// SetFloats stores values in the tensor's type, in the field that held the old
// ones. It fails on a value that the type cannot hold.
func (t *TensorProto) SetFloats(values []float32) error {
	bits := func(i int) uint64 { return uint64(math.Float32bits(values[i])) }
	switch t.Type() {
	case TensorProto_DOUBLE:
		bits = func(i int) uint64 { return math.Float64bits(float64(values[i])) }
	case TensorProto_BFLOAT16:
		bits = func(i int) uint64 {
			b := math.Float32bits(values[i])
			return uint64(b+0x7fff+b>>16&1) >> 16 // to the nearest, ties to even
		}
	case TensorProto_FLOAT16:
		for _, v := range values {
			if float16.Fromfloat32(v).IsInf(0) && !math.IsInf(float64(v), 0) {
				return fmt.Errorf("the value %g is too large for float16", v)
			}
		}
		bits = func(i int) uint64 { return uint64(float16.Fromfloat32(values[i]).Bits()) }
	}
	t.store(len(values), bits)
	return nil
}

// SetInts stores values in the tensor's type, in the field that held the old ones.
func (t *TensorProto) SetInts(values []int64) {
	t.store(len(values), func(i int) uint64 { return uint64(values[i]) })
}

func (t *TensorProto) store(n int, bits func(i int) uint64) {
	if len(t.RawData) == 0 &&
		len(t.FloatData)+len(t.DoubleData)+len(t.Int32Data)+len(t.Int64Data)+len(t.Uint64Data) > 0 {
		t.RawData = nil
		refill(&t.FloatData, n, func(i int) float32 { return math.Float32frombits(uint32(bits(i))) })
		refill(&t.DoubleData, n, func(i int) float64 { return math.Float64frombits(bits(i)) })
		refill(&t.Int32Data, n, func(i int) int32 { return int32(bits(i)) })
		refill(&t.Int64Data, n, func(i int) int64 { return int64(bits(i)) })
		refill(&t.Uint64Data, n, bits)
		return
	}
	width := t.Type().Width()
	raw := make([]byte, n*width+8)
	for i := range n {
		binary.LittleEndian.PutUint64(raw[i*width:], bits(i)) // the next element overwrites the excess
	}
	t.RawData = raw[:n*width]
	t.FloatData, t.DoubleData, t.Int32Data, t.Int64Data, t.Uint64Data = nil, nil, nil, nil, nil
}

// refill replaces the contents of a field that is in use.
func refill[T any](field *[]T, n int, value func(i int) T) {
	if len(*field) == 0 {
		return
	}
	*field = make([]T, n)
	for i := range n {
		(*field)[i] = value(i)
	}
}
