package dataset

import (
	"image"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/fixture"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func TestHEICAndAVIFMatchLibheif(t *testing.T) {
	scene := func(width, height int) []byte { return fixture.PNG(fixture.Scene(width, height)) }
	grey := image.NewGray(image.Rect(0, 0, 64, 64))
	for i := range grey.Pix {
		grey.Pix[i] = byte(i%64 + 2*(i/64))
	}
	const heic, avif = "heif-enc IN.png -o OUT.heic -p preset=ultrafast ", "avifenc IN.png OUT.avif -s 10 "
	for _, c := range []struct {
		command string
		png     []byte
	}{
		{heic, scene(51, 41)}, {heic, scene(131, 69)}, {heic, fixture.PNG(grey)},
		{heic + "-p chroma=444 --matrix_coefficients 1 --full_range_flag 0", scene(80, 68)},
		{avif, scene(51, 41)}, {avif + "-d 10 -r limited", scene(51, 41)}, {avif + "--irot 1", scene(51, 41)},
		{avif + "--irot 3 --imir 1", scene(51, 41)},
	} {
		file := fixture.Convert(t, c.png, c.command)
		dir := fixture.Files{"a.heif": file, "b.png": fixture.Convert(t, file, "heif-convert IN.heif OUT.png")}.Write(t)
		got, want := mustReadFiles(t, Options{}, filepath.Join(dir, "a.heif")), mustReadFiles(t, Options{},
			filepath.Join(dir, "b.png"))
		if got.Shape[1] != want.Shape[1] {
			t.Errorf("%s gives %v, want %v", c.command, got.Shape, want.Shape)
		}
		both := values(t, mustReadFiles(t, Options{Shape: []int{3, 12, 12}}, dir))
		for i, value := range both[:len(both)/2] {
			if gap := 255 * math.Abs(float64(value-both[len(both)/2+i])); gap > 8 {
				t.Fatalf("%s: value %d differs by %.0f levels", c.command, i, gap)
			}
		}
		kept := file[:len(file)*3/4]
		for _, cut := range [][]byte{kept, slices.Concat(kept, make([]byte, len(file)-len(kept)))} {
			_, err := Open(t.Context(), fixture.Files{"a.heif": cut}.Write(t), Options{})
			wantError(t, err, "a.heif", "damaged")
		}
	}
}

func TestAThumbnailServesSmallSizes(t *testing.T) {
	scene := fixture.PNG(fixture.Scene(1200, 900))
	file := fixture.Convert(t, scene, "heif-enc IN.png -o OUT.heic -p preset=ultrafast -q 30 -t 160")
	// The main picture comes first. With its middle spoilt, only the thumbnail gives the scene.
	clear(file[len(file)/4 : len(file)/2])
	both := values(t, mustReadFiles(t, Options{Shape: []int{3, 8, 8}},
		fixture.Files{"a.heic": file, "b.png": scene}.Write(t)))
	if err := testenv.Close(both[:len(both)/2], both[len(both)/2:], 0.05); err != nil {
		t.Error(err)
	}
}
