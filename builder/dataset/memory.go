package dataset

import (
	"strconv"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// Bytes is a Source of 8-bit images that lie end to end, channels last.
type Bytes struct {
	Pixels []byte
	// Size is the number of values in one image.
	Size int
}

// Len implements Source.
func (b *Bytes) Len() int { return len(b.Pixels) / b.Size }

// Read implements Source.
func (b *Bytes) Read(i int, dst []float32) error {
	kernel.ToUnit(dst, b.Pixels[i*b.Size:])
	return nil
}

// Name implements Source.
func (b *Bytes) Name(i int) string { return "#" + strconv.Itoa(i) }

// Floats is a Source of samples that lie end to end, channels last.
type Floats struct {
	Values []float32
	// Size is the number of values in one sample.
	Size int
}

// Len implements Source.
func (f *Floats) Len() int { return len(f.Values) / f.Size }

// Read implements Source.
func (f *Floats) Read(i int, dst []float32) error {
	copy(dst, f.Values[i*f.Size:][:f.Size])
	return nil
}

// Name implements Source.
func (f *Floats) Name(i int) string { return "#" + strconv.Itoa(i) }
