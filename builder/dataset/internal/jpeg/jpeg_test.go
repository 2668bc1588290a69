package jpeg

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/fixture"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// encode has libjpeg write a picture, with the given options of cjpeg.
func encode(t testing.TB, width, height int, options string) []byte {
	ppm := fmt.Appendf(nil, "P6 %d %d 255\n", width, height)
	for pixel := range slices.Chunk(fixture.Scene(width, height).Pix, 4) {
		ppm = append(ppm, pixel[:3]...)
	}
	return fixture.Convert(t, ppm, "cjpeg "+options+" -outfile OUT.jpg IN.ppm")
}

func decode(d *Decoder, file []byte, reduction int) (pixels []byte, lost float64, err error) {
	if err = d.ReadHeader(file); err == nil {
		lost, err = d.Decode(reduction)
	}
	if err != nil {
		return nil, 0, err
	}
	stride := kernel.CeilDiv(d.Width, reduction) * d.Channels()
	pixels = make([]byte, stride*kernel.CeilDiv(d.Height, reduction))
	for y := range len(pixels) / stride {
		d.Row(y, pixels[y*stride:])
	}
	return pixels, lost, nil
}

func TestPixelsAreLibjpegsAtEverySize(t *testing.T) {
	var d Decoder
	for i, options := range []string{"", "-sample 1x1 -quality 100", "-sample 2x1 -optimize", "-sample 1x2",
		"-sample 4x1", "-sample 4x2", "-sample 3x1", "-sample 2x2,2x1,1x2", "-sample 1x1,2x2,2x2", "-grayscale",
		"-grayscale -sample 2x2", "-rgb", "-quality 2", "-restart 3B", "-progressive", "-progressive -restart 2B",
		"-progressive -sample 2x1 -quality 98", "-arithmetic", "-arithmetic -progressive -restart 1"} {
		file := encode(t, 3+i*29%90, 70-3*i, options)
		for _, reduction := range []int{1, 2, 4, 8} {
			ppm := fixture.Convert(t, file, fmt.Sprintf("djpeg -scale 1/%d -outfile OUT.ppm IN.jpg", reduction))
			want := bytes.SplitN(ppm, []byte("\n"), 4)[3]
			if got, lost, err := decode(&d, file, reduction); !bytes.Equal(got, want) || lost != 0 {
				t.Errorf("cjpeg %s at 1/%d differs: %v lost, %v", options, reduction, lost, err)
			}
		}
	}
}

// without returns a file without its segments of one kind.
func without(file []byte, marker byte) []byte {
	for {
		i := bytes.Index(file, []byte{0xff, marker})
		if i < 0 {
			return file
		}
		file = slices.Concat(file[:i], file[i+2+int(file[i+2])<<8+int(file[i+3]):])
	}
}

func TestFlawsThatLoseNothingChangeNothing(t *testing.T) {
	var d Decoder
	file := encode(t, 64, 200, "-restart 1")
	want, _, _ := decode(&d, file, 1)
	for flaw, flawed := range map[string][]byte{
		"no Huffman tables":  without(file, dht),
		"no end":             file[:len(file)-2],
		"a film appended":    slices.Concat(file, []byte("ftypmp42"), file),
		"stray bytes":        bytes.Replace(file, []byte{0xff, sos}, []byte{1, 2, 0xff, 0xff, sos}, 1),
		"misnumbered marker": bytes.Replace(file, []byte{0xff, rst0 + 1}, []byte{0xff, rst0 + 5}, 1),
	} {
		if got, lost, err := decode(&d, flawed, 1); !bytes.Equal(got, want) || lost != 0 || bytes.Equal(flawed, file) {
			t.Errorf("with %s it differs: %v lost, %v", flaw, lost, err)
		}
	}
}

func TestLossIsMeasured(t *testing.T) {
	var d Decoder
	for _, options := range []string{"", "-restart 1", "-arithmetic"} {
		file := encode(t, 160, 320, options)
		half := file[:len(file)/2]
		for _, cut := range [][]byte{half, slices.Concat(half, make([]byte, len(half)))} {
			if _, lost, err := decode(&d, cut, 8); lost < 0.4 || lost > 0.6 {
				t.Errorf("half of cjpeg %s has lost %v: %v", options, lost, err)
			}
		}
	}
	file := encode(t, 160, 320, "-progressive")
	if _, _, err := decode(&d, file[:len(file)/8], 1); err == nil {
		t.Error("an eighth of a progressive file passed")
	}
}

func TestTransformMatchesItsTwin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := block(rapid.SliceOfN(rapid.Int16(), 64, 64).Draw(t, "block"))
		quant := [64]int32(rapid.SliceOfN(rapid.Int32Range(0, 255), 64, 64).Draw(t, "quant"))
		for _, m := range bases {
			var got, want [64]byte
			inverseDCT(got[:], 8, &b, &quant, &m)
			inverseDCTGo(want[:], 8, &b, &quant, &m)
			for i := range int(m.side * m.side) {
				if at := i/int(m.side)*8 + i%int(m.side); got[at] != want[at] {
					t.Fatalf("side %d: got %v, want %v", m.side, got, want)
				}
			}
		}
	})
}

func FuzzDecode(f *testing.F) {
	for _, options := range []string{"-restart 1B", "-progressive -sample 2x1", "-arithmetic -grayscale",
		"-arithmetic -progressive"} {
		f.Add(encode(f, 19, 17, options), uint8(len(options)))
	}
	f.Fuzz(func(t *testing.T, file []byte, halvings uint8) {
		var d Decoder
		if d.ReadHeader(file) != nil || d.Width*d.Height > 1<<14 {
			return
		}
		if _, lost, _ := decode(&d, file, 1<<(halvings%4)); !(lost >= 0 && lost <= 1) {
			t.Errorf("%v of the picture is lost", lost)
		}
	})
}
