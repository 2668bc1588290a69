package picture

import (
	"bytes"
	"image"
	"image/gif"
	_ "image/jpeg" // These imports give image.Decode the formats of the first release.
	"io"

	_ "golang.org/x/image/bmp"
	_ "golang.org/x/image/tiff"

	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

func describeGIF(_ *Decoder, start []byte) (Header, error) {
	return describeWith(gif.DecodeConfig, start)
}

var standardFormat = format{decode: whole(decodeStandard)}

// describeAsStandard leaves the open file to Go's decoder for its format.
func (d *Decoder) describeAsStandard(exif orientation) (Header, error) {
	config, name, err := image.DecodeConfig(io.NewSectionReader(d.file, 0, d.file.Size()))
	if err == nil && (name == "heic" || name == "avif") {
		err = errUnknownFormat
	}
	h := headerOf(config)
	d.format, d.tiff, h.orientation = &standardFormat, nil, exif
	return h, err
}

func decodeStandard(file []byte) (image.Image, pixels.Origin, error) {
	img, name, err := image.Decode(bytes.NewReader(file))
	origin := pixels.Origin{StudioRange: name == "webp"}
	if name == "gif" && err == nil { // the first frame may cover only a part of the screen
		screen, _ := gif.DecodeConfig(bytes.NewReader(file))
		origin.Screen = image.Rect(0, 0, screen.Width, screen.Height)
	}
	return img, origin, err
}
