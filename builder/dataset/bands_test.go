package dataset

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/fixture"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func TestEveryBandIsLearnedFromOrNamed(t *testing.T) {
	const photometric, extraSamples = 262, 338
	rgba := func(alpha byte) []byte {
		return fixture.TIFF(1, 1, 4, fixture.Tags{photometric: 2, extraSamples: 2}, []byte{51, 102, 0, alpha})
	}
	five := fixture.TIFF(1, 1, 5, nil, []uint16{1, 2, 300, 40000, 65535})
	rgb, nan := Options{Shape: []int{3, 1, 1}}, float32(math.NaN())
	for name, c := range map[string]struct {
		file   []byte
		opts   Options
		want   []float32
		scale  float32
		signal bool
		note   string
	}{
		"16 bits":        {five, Options{}, []float32{1, 2, 300, 40000, 65535}, 65535, false, "5 bands"},
		"as a signal":    {five, Options{Signal: true}, []float32{1, 2, 300, 40000, 65535}, 1, true, "own units"},
		"a colour model": {five, rgb, []float32{1, 2, 300}, 65535, false, "only the first 3 of 5 bands"},
		"pages": {fixture.TIFF(1, 1, 1, nil, []byte{1}, []byte{2}), Options{}, []float32{1, 2}, 255, false,
			"2 bands"},
		"unlike pages": {fixture.TIFF(1, 1, 1, nil, []byte{1}, []uint16{2}), Options{}, []float32{1}, 255, false,
			"only the first page"},
		"signed, resized": {fixture.TIFF(2, 1, 2, nil, []int16{-9, 100, -2, 3001}), Options{Size: 1},
			[]float32{-5.5, 1550.5}, 1, true, "own units"},
		"floats with a gap": {fixture.TIFF(2, 1, 1, nil, []float32{0.123456, nan}), Options{}, []float32{0.123456, 0},
			1, false, "taken as 0"},
		"infrared as alpha": {rgba(77), Options{}, []float32{51, 102, 0, 77}, 255, false, "4 bands"},
		"opaque":            {rgba(255), Options{}, []float32{51, 102, 0}, 255, false, ""},
		"transparent":       {rgba(0), Options{}, []float32{0, 0, 0}, 255, false, "band 4 is taken as transparency"},
	} {
		t.Run(name, func(t *testing.T) {
			data := mustOpen(t, fixture.Files{"a.tif": c.file}.Write(t), c.opts)
			got := values(t, data.Unlabeled)
			for i := range got {
				got[i] *= c.scale
			}
			if err := testenv.Close(got, c.want, 1e-6); err != nil || data.Unlabeled.Signal != c.signal {
				t.Errorf("got %v, as a signal: %v", got, data.Unlabeled.Signal)
			}
			notes := strings.Join(data.Notes, "\n")
			if !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
				t.Errorf("the notes are %q, want %q", notes, c.note)
			}
		})
	}
}

func TestImagesThatDoNotFitAModelAreRefused(t *testing.T) {
	dir := fixture.Files{"a.tif": fixture.TIFF(1, 1, 3, nil, []float32{0, 1, 870})}.Write(t)
	for channels, want := range map[int]string{3: "from 0 to 870", 6: "6 bands are needed"} {
		_, err := Open(t.Context(), dir, Options{Shape: []int{channels, 1, 1}})
		wantError(t, err, "a.tif", want)
	}
}

func TestTheCacheKeepsRemarks(t *testing.T) {
	files := fixture.Files{}
	for i := range 3 {
		files[fmt.Sprint(i, ".tif")] = fixture.TIFF(400, 400, 3+i/2, nil, make([]byte, 400*400*4))
	}
	dir := files.Write(t)
	first, second := mustOpen(t, dir, Options{}).Notes, mustOpen(t, dir, Options{}).Notes
	wantParts(t, strings.Join(second, "\n"), "in 1 image", "first 3 of 4 bands", "2.tif")
	if !slices.Equal(first, second) {
		t.Errorf("%q became %q", first, second)
	}
}
