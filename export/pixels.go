package export

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// The keys of ONNX's image metadata, whose keys and values ignore case.
const rangeKey, orderKey = "Image.NominalPixelRange", "Image.BitmapPixelFormat"

// pixelRanges holds the scale and the mean that each value of rangeKey stands for.
var pixelRanges = map[string][2]float32{
	"NominalRange_0_255": {255, 0}, "Normalized_0_1": {1, 0}, "Normalized_1_1": {2, 1},
	"NominalRange_16_235": {219, -16},
}

// readPixelFormat takes what the file says of its images from the input's type and the metadata.
func (f *imported) readPixelFormat(declared *onnxpb.ValueInfoProto) {
	in, metadata := &f.model.Input, metadataOf(f.file)
	if elementsOf(declared) == onnxpb.TensorProto_UINT8 && !in.Signal {
		in.Scale = 255
	}
	for key, value := range metadata {
		in.BGR = in.BGR || strings.EqualFold(key, orderKey) && strings.EqualFold(value, "Bgr8")
		for name, r := range pixelRanges {
			if strings.EqualFold(key, rangeKey) && strings.EqualFold(value, name) {
				if in.Scale = r[0]; r[1] != 0 {
					in.Mean = []float32{r[1]}
				}
			}
		}
	}
	// Ultralytics feeds a classifier the centre of each image, in 0..1, at the size in imgsz.
	if strings.HasPrefix(metadata["author"], "Ultralytics") && metadata["task"] == "classify" && len(in.Shape) == 3 {
		in.Crop, in.Scale = true, cmp.Or(in.Scale, 1)
		var size []int
		if json.Unmarshal([]byte(metadata["imgsz"]), &size) == nil && len(size) == 2 && slices.Min(size) > 0 &&
			slices.Max(in.Shape[1:]) == 0 {
			in.Shape[1], in.Shape[2], in.Resizable = size[0], size[1], true
		}
	}
}

// restatePixels keeps the file's image metadata true of the model's input.
func (p *patch) restatePixels() {
	in := p.m.Input
	for key, value := range p.m.Metadata {
		switch {
		case strings.EqualFold(key, orderKey) && in.BGR != p.model.Input.BGR:
			p.m.Metadata[key] = map[bool]string{true: "Bgr8", false: "Rgb8"}[in.BGR]
		case strings.EqualFold(key, rangeKey) && !strings.EqualFold(value, rangeOf(in)):
			if p.m.Metadata[key] = rangeOf(in); rangeOf(in) == "" {
				delete(p.m.Metadata, key)
			}
		}
	}
}

// rangeOf returns ONNX's name for what an input takes, if it has one.
func rangeOf(in graph.Input) string {
	scale, shift, err := in.Affine()
	for name, r := range pixelRanges {
		if err == nil && slices.Min(scale) == r[0] && slices.Max(scale) == r[0] && slices.Min(shift) == -r[1] &&
			slices.Max(shift) == -r[1] {
			return name
		}
	}
	return ""
}
