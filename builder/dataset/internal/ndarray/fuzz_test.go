package ndarray

import (
	"bytes"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/fixture"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// checkReadable asserts that an accepted array can be read, and that a row is
// the same alone as among all.
func checkReadable(t *testing.T, a *Array, fileSize int) {
	if a.Len()*a.RowSize() > fileSize {
		t.Fatalf("accepted the shape %v in %d bytes", a.Shape, fileSize)
	}
	if _, err := a.Strings(); err != nil {
		t.Fatal(err)
	}
	if a.IsText() || a.Len() == 0 {
		return
	}
	all, last := make([]float32, a.Len()*a.RowSize()), make([]float32, a.RowSize())
	if err := a.Read(linalg.Indices(a.Len()), all); err != nil {
		t.Fatal(err)
	}
	if err := a.Read([]int{a.Len() - 1}, last); err != nil {
		t.Fatal(err)
	}
	same := func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) }
	if !slices.EqualFunc(last, all[len(all)-len(last):], same) {
		t.Fatalf("the last row is %v alone, but all rows are %v", last, all)
	}
}

func fuzzOpen(f *testing.F, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if a, err := Open(section(data)); err == nil {
			checkReadable(t, a, len(data))
		}
	})
}

func FuzzIDX(f *testing.F) {
	fuzzOpen(f, fixture.IDX(make([]byte, 12), 2, 2, 3), fixture.IDX([]byte{1, 2}, 2), fixture.IDX(nil, 0, 1<<31, 1<<31))
}

func FuzzNPY(f *testing.F) {
	floats := fixture.NPY("<f4", []float32{1, 2, 3, 4, 5, 6}, 2, 1, 3)
	fuzzOpen(f, floats, bytes.Replace(floats, []byte("False"), []byte("True "), 1),
		fixture.NPY("<U2", []int32{'a', 'b', 'c', 0}, 2), fixture.NPY(">f2", []uint16{0x3c}),
		fixture.NPY("|b1", []byte{0, 1}, 2, 1))
}

func FuzzCIFAR(f *testing.F) {
	f.Add([]byte{3}, uint16(3072), false)
	f.Add([]byte{3, 4}, uint16(3072+3074), true)
	f.Fuzz(func(t *testing.T, data []byte, padding uint16, coarse bool) {
		data = slices.Concat(data, make([]byte, padding))
		labelBytes := 1
		if coarse {
			labelBytes = 2
		}
		if images, labels, err := CIFAR(section(data), labelBytes); err == nil {
			checkReadable(t, images, len(data))
			checkReadable(t, labels, len(data))
		}
	})
}
