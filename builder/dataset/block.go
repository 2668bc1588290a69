package dataset

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

// format says how samples are kept.
type format struct {
	shape  []int
	signal bool
	// floats is set unless the values are 8-bit pixels.
	floats bool
}

func (f format) sampleBytes() int {
	if f.floats {
		return 4 * graph.Size(f.shape)
	}
	return graph.Size(f.shape)
}

// encode writes a sample whose values are to be divided by scale. Only a format
// of floats takes another scale than 255.
func (f format) encode(dst []byte, values []float32, scale float32) {
	if !f.floats {
		dst = dst[:len(values)]
		for i, value := range values {
			dst[i] = byte(int32(value + 0.5))
		}
		return
	}
	for i, value := range values {
		binary.LittleEndian.PutUint32(dst[4*i:], math.Float32bits(value/scale))
	}
}

func (f format) decode(dst []float32, raw []byte) {
	if !f.floats {
		kernel.ToUnit(dst, raw)
		return
	}
	for i := range dst {
		dst[i] = math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:]))
	}
}

// block is a Source of encoded samples that lie in memory or in a cached file.
type block struct {
	format format
	stride int
	data   []byte
	file   io.ReaderAt
	rows   []int
	name   func(row int) string
}

var readBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (b *block) Len() int { return len(b.rows) }

func (b *block) Name(i int) string { return b.name(b.rows[i]) }

// Read uses a system call, not a mapping, so that the pages it has read belong
// to the system's cache and not to this process.
func (b *block) Read(i int, dst []float32) error {
	if b.file == nil {
		b.format.decode(dst, b.data[i*b.stride:])
		return nil
	}
	raw := readBuffers.Get().(*[]byte)
	defer readBuffers.Put(raw)
	*raw = pixels.Sized(*raw, b.stride)
	if _, err := b.file.ReadAt(*raw, int64(i)*int64(b.stride)); err != nil {
		return fmt.Errorf("reading %s from the cache: %w", b.Name(i), err)
	}
	b.format.decode(dst, *raw)
	return nil
}
