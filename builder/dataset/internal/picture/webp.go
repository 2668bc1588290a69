package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"image"
	"image/draw"
	"iter"
	"slices"

	"golang.org/x/image/webp"

	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

const riffHeader = len("RIFF????WEBP")

// riffChunks yields the names and bodies of chunks that lie end to end.
func riffChunks(data []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for len(data) >= 8 {
			end := min(8+int(binary.LittleEndian.Uint32(data[4:])), len(data))
			if !yield(string(data[:4]), data[8:end]) {
				return
			}
			data = data[min(end+end%2, len(data)):]
		}
	}
}

func riffChunk(name string, body ...[]byte) []byte {
	joined := slices.Concat(body...)
	return append(binary.LittleEndian.AppendUint32([]byte(name), uint32(len(joined))), joined...)
}

func describeWebP(_ *Decoder, start []byte) (Header, error) {
	return describeWith(webp.DecodeConfig, start)
}

func webpMetadata(file []byte) (m metadata) {
	for name, body := range riffChunks(file[riffHeader:]) {
		switch name {
		case "EXIF":
			m.orientation = exifOrientation(body)
		case "XMP ":
			m.xmp = body
		}
	}
	return m
}

func decodeWebP(file []byte) (image.Image, pixels.Origin, error) {
	for name, body := range riffChunks(file[riffHeader:]) {
		if name == "ANMF" && len(body) > 20 {
			img, err := decodeFirstFrame(file, body)
			return img, pixels.Origin{StudioRange: true}, err
		}
	}
	return decodeStandard(file)
}

// decodeFirstFrame makes a still image of an animation's frame, which Go's decoder cannot read as it is.
func decodeFirstFrame(file, frame []byte) (image.Image, error) {
	const hasAlpha = 0x10
	field := func(i int) int { return int(binary.LittleEndian.Uint32(frame[3*i:]) & 0xffffff) }
	screen, err := webp.DecodeConfig(bytes.NewReader(file))
	canvas := image.Rect(0, 0, screen.Width, screen.Height)
	place := image.Rect(0, 0, field(2)+1, field(3)+1).Add(image.Pt(2*field(0), 2*field(1)))
	if err != nil || !place.In(canvas) {
		return nil, errors.New("damaged WebP: its first frame lies outside the picture")
	}
	flags := make([]byte, 4)
	if string(frame[16:20]) == "ALPH" {
		flags[0] = hasAlpha
	}
	img, err := webp.Decode(bytes.NewReader(
		riffChunk("RIFF", []byte("WEBP"), riffChunk("VP8X", flags, frame[6:12]), frame[16:])))
	if err != nil || place == canvas {
		return img, err
	}
	placed := image.NewNRGBA(canvas)
	draw.Draw(placed, place, img, image.Point{}, draw.Src)
	return placed, nil
}
