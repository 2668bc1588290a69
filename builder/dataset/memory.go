package dataset

import "strconv"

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
	for j, p := range b.Pixels[i*b.Size:][:len(dst)] {
		dst[j] = unitPixel[p]
	}
	return nil
}

// Name implements Source.
func (b *Bytes) Name(i int) string { return "#" + strconv.Itoa(i) }

// unitPixel holds the quotients by 255, which other runtimes also compute.
var unitPixel = func() (table [256]float32) {
	for p := range table {
		table[p] = float32(p) / 255
	}
	return table
}()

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
