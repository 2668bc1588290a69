package picture

import (
	"bytes"
	"image"
	"image/gif"
	"image/jpeg"
	"io"
	"strings"
	"testing"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/fixture"
	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

func FuzzDecode(f *testing.F) {
	img := image.NewNRGBA(image.Rect(0, 0, 5, 3))
	for i := range img.Pix {
		img.Pix[i] = byte(37 * i)
	}
	f.Add(fixture.PNG(img))
	for _, encode := range []func(io.Writer) error{
		func(w io.Writer) error { return jpeg.Encode(w, img, nil) },
		func(w io.Writer) error { return gif.Encode(w, img, nil) },
		func(w io.Writer) error { return bmp.Encode(w, img) },
		func(w io.Writer) error { return tiff.Encode(w, img, nil) },
	} {
		var file bytes.Buffer
		if err := encode(&file); err != nil {
			f.Fatal(err)
		}
		f.Add(file.Bytes())
	}
	for _, file := range []string{"P2 2 1 300 7 299", "P4 9 1 ab", "P7 WIDTH 1 HEIGHT 1 DEPTH 2 MAXVAL 9 ENDHDR ab",
		"BM\x00\x00\x00\x00\x00\x00\x00\x00\x22\x00\x00\x00\x14\x00\x00\x00\x04\x00\x00\x00\x02\x00\x00\x00" +
			"\x01\x00\x04\x00\x02\x00\x00\x00" + strings.Repeat("\x03\x21\x00\x00", 18),
		string(riffChunk("RIFF", []byte("WEBP"), riffChunk("VP8X", []byte{2, 9: 0}),
			riffChunk("ANMF", make([]byte, 30)))),
	} {
		f.Add([]byte(file))
	}
	var decoder Decoder
	f.Fuzz(func(t *testing.T, data []byte) {
		file := bytes.NewReader(data)
		header, err := decoder.Open(file, file.Size())
		if err != nil && strings.Contains(err.Error(), "runtime error") {
			t.Fatal(err)
		} else if err != nil || header.Width*header.Height*header.Bands > 1<<16 {
			return
		}
		shape := pixels.Shape{C: 1 + 2*(len(data)%2), H: 4, W: 3}
		pixels := make([]float32, shape.Size())
		result, err := decoder.Decode(pixels, Target{Shape: shape})
		if err != nil {
			if strings.Contains(err.Error(), "runtime error") {
				t.Fatal(err)
			}
			return
		}
		for _, p := range pixels {
			if !(p >= 0 && p < 1.002*result.White) && !header.Measured {
				t.Fatalf("a pixel is %v", p)
			}
		}
	})
}

func FuzzHEIFContainer(f *testing.F) {
	for _, command := range []string{"avifenc -s 10 --irot 1 --imir 1 IN.png OUT.avif",
		"heif-enc -t 4 IN.png -o OUT.heic"} {
		f.Add(fixture.Convert(f, fixture.PNG(fixture.Scene(9, 7)), command))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if h, err := readHEIF(file); err == nil && !h.crop.In(image.Rectangle{Max: h.size}) {
			t.Errorf("the crop %v lies outside %v", h.crop, h.size)
		}
	})
}
