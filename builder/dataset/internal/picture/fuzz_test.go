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
	var decoder Decoder
	f.Fuzz(func(t *testing.T, data []byte) {
		file := bytes.NewReader(data)
		header, err := decoder.Header(file, file.Size())
		if err != nil || header.Width*header.Height > 1<<16 {
			return
		}
		shape := pixels.Shape{C: 1 + 2*(len(data)%2), H: 4, W: 3}
		pixels := make([]float32, shape.Size())
		if err := decoder.Decode(file, header, shape, pixels); err != nil {
			if strings.Contains(err.Error(), "runtime error") {
				t.Fatal(err)
			}
			return
		}
		for _, p := range pixels {
			if !(p >= 0 && p < 255.5) {
				t.Fatalf("a pixel is %v", p)
			}
		}
	})
}
