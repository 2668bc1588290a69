package tiff

import (
	"bytes"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/fixture"
)

const width, height = 37, 21

func open(file []byte) (*Image, error) {
	return Open(io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))))
}

func read(file []byte) (m *Image, values []float32, err error) {
	if m, err = open(file); err != nil {
		return nil, nil, err
	}
	values = make([]float32, m.Width*m.Height*m.Bands)
	for y := 0; y < m.Height && err == nil; y++ {
		err = m.Row(y, values[y*m.Width*m.Bands:][:m.Width*m.Bands])
	}
	return m, values, err
}

// recode has libtiff write a file anew, with the given options of tiffcp.
func recode(t testing.TB, file []byte, options string) []byte {
	return fixture.Convert(t, file, "tiffcp "+options+" IN.tif OUT.tif")
}

type number interface {
	uint8 | int8 | uint16 | int16 | uint32 | int32 | float32 | float64
}

// noise returns a file of random values from low to high, and those values.
func noise[T number](bands int, low, high T) ([]byte, []float32) {
	random, stored := rand.New(rand.NewPCG(1, 2)), make([]T, width*height*bands)
	values := make([]float32, len(stored))
	for i := range stored {
		stored[i] = T(float64(low) + random.Float64()*(float64(high)-float64(low)))
		values[i] = float32(stored[i])
	}
	return fixture.TIFF(width, height, bands, nil, stored), values
}

func TestLosslessCodingsKeepEveryValue(t *testing.T) {
	always := []string{"-B -r 5", "-8 -c packbits", "-c lzw:2 -t -w 16 -l 16", "-B -8 -c zip:2"}
	check := func(file []byte, want []float32) func(...string) {
		return func(more ...string) {
			for _, options := range append(more, always...) {
				if _, got, err := read(recode(t, file, options)); !slices.Equal(got, want) {
					t.Errorf("tiffcp %s of %d bytes differs: %v", options, len(file), err)
				}
			}
		}
	}
	check(noise[uint8](5, 0, 255))("-p separate -c zstd", "-p separate -t -w 32 -l 16 -c lzw:2")
	check(noise[int8](1, -128, 127))("-c lzma:2", "-f lsb2msb -c lzw")
	check(noise[uint16](13, 0, math.MaxUint16))()
	check(noise[int16](2, -9999, 9999))()
	check(noise[uint32](1, 0, math.MaxUint32))()
	check(noise[int32](3, -1e9, 1e9))()
	check(noise[float32](6, -1e-3, 1e-3))("-c zip:3", "-c lzw:3 -t -w 16 -l 16")
	check(noise[float64](2, -1e30, 1e30))("-c zstd:3")
}

func TestFaxCodingsKeepEveryRun(t *testing.T) {
	const side = 2704 // each row has a white and a black run of its own length, so that all codes occur
	bitmap := make([]byte, side*side/8)
	for y := range side {
		for x := y; x < side; x++ {
			bitmap[(y*side+x)/8] |= 0x80 >> (x % 8)
		}
	}
	file := fixture.TIFF(side, side, 1, fixture.Tags{uint16(tagBits): 1, uint16(tagPhotometric): whiteIsZero}, bitmap)
	row := make([]float32, side)
	for _, options := range []string{"-c g3:1d", "-c g3:2d:fill -f lsb2msb", "-c g4"} {
		m, err := open(recode(t, file, options))
		for y := 0; y < side && err == nil; y++ {
			err = m.Row(y, row)
			if want := append(slices.Repeat([]float32{255}, y), make([]float32, side-y)...); !slices.Equal(row, want) {
				t.Fatalf("tiffcp %s: row %d differs: %v", options, y, err)
			}
		}
		if err != nil {
			t.Error(options, err)
		}
	}
}

func TestGreyPagesAreBands(t *testing.T) {
	m, got, err := read(fixture.TIFF(2, 1, 1, nil, []uint16{1, 2}, []uint16{3, 4}, []uint16{5, 6}))
	if !slices.Equal(got, []float32{1, 3, 5, 2, 4, 6}) || m.MorePages {
		t.Errorf("got %v, %v", got, err)
	}
	m, got, err = read(fixture.TIFF(2, 1, 1, nil, []uint16{1, 2}, []uint8{3, 4}))
	if !slices.Equal(got, []float32{1, 2}) || !m.MorePages {
		t.Errorf("unlike pages give %v, %v", got, err)
	}
}

func TestPagesMayBeRowsOfAnArray(t *testing.T) {
	const shape = `{"shape": [2, 2, 3]}`
	file := fixture.TIFF(3, 2, 1, fixture.Tags{uint16(tagDescription): 0}, []byte{1, 2, 3, 4, 5, 6},
		[]byte{7, 8, 9, 10, 11, 12})
	text := append([]byte{0x0e, 1, 2, 0, byte(len(shape)), 0, 0, 0}, byte(len(file)), byte(len(file)>>8))
	copy(file[bytes.Index(file, text[:2]):], text)
	m, got, err := read(append(file, shape...))
	if err != nil || m.Bands != 3 || !slices.IsSorted(got) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestLimitsAndDamageAreNamed(t *testing.T) {
	dots := fixture.Tags{uint16(tagTileWidth): 1, uint16(tagTileHeight): 1}
	for want, file := range map[string][]byte{
		"1024 bands":         fixture.TIFF(1, 1, 1025, nil, []uint8{0}),
		"4 GiB":              fixture.TIFF(10000, 10000, 100, nil, []uint8{0}),
		"strips or tiles":    fixture.TIFF(4000, 4000, 1, dots, []uint8{0}),
		"picture is missing": fixture.TIFF(100, 100, 1, nil, make([]uint8, 5000)),
		"compression 34712":  fixture.TIFF(1, 1, 1, fixture.Tags{uint16(tagCompression): 34712}, []uint8{0}),
	} {
		if _, _, err := read(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	colour := fixture.TIFF(4, 2, 3, fixture.Tags{uint16(tagPhotometric): rgb}, []byte("twenty-four bytes of RGB"))
	for _, options := range []string{"-8 -c lzw:2", "-p separate -c packbits", "-c jpeg -r 16", "-t -w 16 -l 16"} {
		f.Add(recode(f, colour, options))
	}
	f.Add(recode(f, fixture.TIFF(16, 2, 1, fixture.Tags{uint16(tagBits): 1}, []byte("fax!")), "-c g3:2d"))
	f.Add(recode(f, fixture.TIFF(2, 1, 1, nil, []float32{1, 2}, []float32{3, 4}), "-c lzw:3"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if m, err := open(file); err != nil || m.Width*m.Height*m.Bands > 1<<14 {
			return
		}
		_, values, err := read(file)
		if err == nil && slices.ContainsFunc(values, func(v float32) bool { return v-v != 0 }) {
			t.Errorf("not all of %v are finite", values)
		}
	})
}
