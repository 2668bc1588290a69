package picture

import (
	"bytes"
	"image"
	"image/jpeg"
	"slices"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/fixture"
)

// decode returns a file's picture in colour, at its own size.
func decode(file []byte) ([]float32, error) {
	var d Decoder
	h, err := d.Open(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, err
	}
	to := Target{C: 3, H: h.Height, W: h.Width}
	values := make([]float32, to.Size())
	_, err = d.Decode(values, to)
	return values, err
}

func encodeJPEG(t testing.TB, img image.Image) []byte {
	var file bytes.Buffer
	if err := jpeg.Encode(&file, img, &jpeg.Options{Quality: 90}); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestPNGFlawsThatLoseNothingChangeNothing(t *testing.T) {
	const afterHeader, end = 33, 12
	file := fixture.PNG(fixture.Scene(20, 20))
	want, _ := decode(file)
	with := func(chunk []byte) []byte { return slices.Concat(file[:afterHeader], chunk, file[afterHeader:]) }
	for flaw, flawed := range map[string][]byte{
		"a profile's checksum": with([]byte("\x00\x00\x00\x01iCCP?oops")),
		"a stray tRNS":         with(appendPNGChunk(nil, "tRNS", []byte{1})),
		"no end":               file[:len(file)-end],
		"no checksums":         file[:len(file)-end-8],
	} {
		if got, err := decode(flawed); err != nil || !slices.Equal(got, want) {
			t.Errorf("with %s it differs: %v", flaw, err)
		}
	}
	file[len(file)/2]++
	if _, err := decode(file); err == nil {
		t.Error("a changed byte of the picture passed")
	}
}

func TestAFileMayEndALittleEarly(t *testing.T) {
	scene := fixture.Scene(64, 640)
	for format, file := range map[string][]byte{"PNG": fixture.PNG(scene), "JPEG": encodeJPEG(t, scene),
		"PGM": append([]byte("P5 256 640 255\n"), scene.Pix...)} {
		want, _ := decode(file)
		got, err := decode(file[:len(file)*97/100])
		if kept := len(want) * 9 / 10; err != nil || !slices.Equal(got[:kept], want[:kept]) {
			t.Errorf("most of a %s file differs: %v", format, err)
		}
		if _, err := decode(file[:len(file)*3/4]); err == nil || !strings.Contains(err.Error(), "picture is missing") {
			t.Errorf("three quarters of a %s file give %v", format, err)
		}
	}
}

func BenchmarkJPEG(b *testing.B) {
	for name, c := range map[string]struct{ width, height, side int }{"32": {32, 32, 32}, "64": {64, 64, 64},
		"12MP": {4032, 3024, 224}} {
		b.Run(name, func(b *testing.B) {
			var d Decoder
			file := bytes.NewReader(encodeJPEG(b, fixture.Scene(c.width, c.height)))
			to := Target{C: 3, H: c.side, W: c.side}
			values := make([]float32, to.Size())
			for b.Loop() {
				if _, err := d.Open(file, file.Size()); err != nil {
					b.Fatal(err)
				}
				if _, err := d.Decode(values, to); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
