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
	toUnit(dst, b.Pixels[i*b.Size:])
	return nil
}

// Name implements Source.
func (b *Bytes) Name(i int) string { return "#" + strconv.Itoa(i) }

// toUnit fills dst with pixels in 0..1.
func toUnit(dst []float32, pixels []byte) {
	table := &unitPixel
	for len(dst) >= 8 {
		d, p := dst[:8], pixels[:8]
		d[0], d[1], d[2], d[3] = table[p[0]], table[p[1]], table[p[2]], table[p[3]]
		d[4], d[5], d[6], d[7] = table[p[4]], table[p[5]], table[p[6]], table[p[7]]
		dst, pixels = dst[8:], pixels[8:]
	}
	for i := range dst {
		dst[i] = table[pixels[i]]
	}
}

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
