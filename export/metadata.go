package export

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// formatVersion rises when the meaning of the keys below changes.
const formatVersion = 1

// The metadata that this package maintains. Every value is JSON.
const (
	formatKey      = "wtaonnx.format"
	classesKey     = "wtaonnx.classes"
	inputKey       = "wtaonnx.input"
	competitiveKey = "wtaonnx.competitive"
	fixedKey       = "wtaonnx.fixed"
	checkpointKey  = "wtaonnx.checkpoint"
)

var reservedKeys = []string{formatKey, classesKey, inputKey, competitiveKey, fixedKey, checkpointKey}

// inputContract tells a program how to prepare a sample for the model.
type inputContract struct {
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	Layout string `json:"layout"`
	// Shape has the channels first, whatever the layout.
	Shape        []int     `json:"shape"`
	Rate         int       `json:"rate,omitempty"`
	ChannelOrder string    `json:"channel_order,omitempty"`
	Crop         bool      `json:"centre_crop,omitempty"`
	Scale        float32   `json:"scale,omitempty"`
	Mean         []float32 `json:"mean,omitempty"`
	Deviation    []float32 `json:"deviation,omitempty"`
}

type competitiveLayer struct {
	Layer  string  `json:"layer"`
	Weight string  `json:"weight"`
	Norm   float32 `json:"norm"`
}

func describeInput(in graph.Input) inputContract {
	c := inputContract{Name: in.Name, Kind: imageName, Shape: in.Shape, Rate: in.Rate, Crop: in.Crop, Scale: in.Scale,
		Mean:      in.Mean,
		Deviation: in.Deviation}
	if in.Signal {
		c.Kind = signalName
	}
	axes := map[int]string{2: "L", 3: "HW", 4: "DHW"}[len(in.Shape)]
	if c.Layout = "NC" + axes; in.ChannelsLast {
		c.Layout = "N" + axes + "C"
	}
	if in.BGR {
		c.ChannelOrder = "BGR"
	} else if !in.Signal && len(in.Shape) == 3 && in.Shape[0] == 3 {
		c.ChannelOrder = "RGB"
	}
	return c
}

// writeMetadata sets the model's metadata in the file. Other entries stay.
func writeMetadata(file *onnxpb.ModelProto, m *graph.Model) error {
	competitive := []competitiveLayer{}
	for _, l := range m.Layers() {
		if hasNorm(l, l.Weight.FilterNorm) {
			competitive = append(competitive, competitiveLayer{l.Name, l.Input(1), l.Weight.FilterNorm})
		}
	}
	values := map[string]any{
		classesKey:     append([]string{}, m.Classes...),
		inputKey:       describeInput(m.Input),
		competitiveKey: competitive,
	}
	if fixed := fixedWeights(m); fixed != nil {
		values[fixedKey] = fixed
	}
	return setMetadata(file, m.Metadata, values)
}

// fixedWeights names the constants that a reader would take for a layer's weights, such as a spectrogram's.
func fixedWeights(m *graph.Model) (names []string) {
	for _, n := range m.Nodes {
		if t := m.Tensors[n.Input(1)]; n.Is("Conv", "Gemm", "MatMul") && t != nil && t.Role == graph.Constant &&
			len(t.Floats) > 0 {
			names = append(names, n.Input(1))
		}
	}
	return names
}

func setMetadata(file *onnxpb.ModelProto, text map[string]string, values map[string]any) error {
	entries := map[string]string{formatKey: strconv.Itoa(formatVersion)}
	for key, value := range text {
		if slices.Contains(reservedKeys, key) {
			return fmt.Errorf("the metadata key %q is reserved", key)
		}
		entries[key] = value
	}
	for key, value := range values {
		encoded, err := json.Marshal(value)
		if err != nil {
			return fmt.Errorf("metadata %q: %w", key, err)
		}
		entries[key] = string(encoded)
	}
	present := metadataOf(file)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if _, ok := present[key]; !ok {
			file.MetadataProps = append(file.MetadataProps,
				&onnxpb.StringStringEntryProto{Key: new(key), Value: new(entries[key])})
		}
	}
	for _, entry := range file.MetadataProps {
		if value, ok := entries[entry.GetKey()]; ok && value != present[entry.GetKey()] {
			entry.Value = new(value)
		}
	}
	return nil
}

func metadataOf(file *onnxpb.ModelProto) map[string]string { return entryMap(file.MetadataProps) }

func entryMap(entries []*onnxpb.StringStringEntryProto) map[string]string {
	values := make(map[string]string, len(entries))
	for _, entry := range entries {
		values[entry.GetKey()] = entry.GetValue()
	}
	return values
}

// maxMetadata bounds the bytes of a metadata value that is parsed.
const maxMetadata = 8 << 20

// takeMetadata puts the file's free text in m.Metadata, and decodes those of
// the reserved keys that are wanted and present.
func takeMetadata(m *graph.Model, file *onnxpb.ModelProto, wanted map[string]any) error {
	entries := metadataOf(file)
	if version, ok := entries[formatKey]; ok && version != strconv.Itoa(formatVersion) {
		return fmt.Errorf("its metadata has format %.20q and this version of wtaonnx reads %d: upgrade wtaonnx",
			version, formatVersion)
	}
	for _, key := range reservedKeys {
		text, ok := entries[key]
		delete(entries, key)
		if !ok || wanted[key] == nil {
			continue
		}
		if len(text) > maxMetadata {
			return fmt.Errorf("metadata %q has more than %d bytes", key, maxMetadata)
		}
		if err := json.Unmarshal([]byte(text), wanted[key]); err != nil {
			return fmt.Errorf("metadata %q is damaged: %w", key, err)
		}
	}
	if len(entries) > 0 {
		m.Metadata = entries
	}
	return nil
}

// readMetadata restores what writeMetadata wrote. Other tools copy metadata
// while they change the graph, so whatever no longer fits the graph is ignored.
func readMetadata(m *graph.Model, file *onnxpb.ModelProto) error {
	var classes, fixed []string
	var contract inputContract
	var competitive []competitiveLayer
	err := takeMetadata(m, file,
		map[string]any{classesKey: &classes, inputKey: &contract, competitiveKey: &competitive, fixedKey: &fixed})
	if err != nil {
		return err
	}
	for _, name := range fixed {
		if t := m.Tensors[name]; t != nil {
			t.Role = graph.Constant
		}
	}
	m.Classes = findClasses(m, classes)
	applyContract(&m.Input, contract)
	norms := map[string]float32{}
	for _, c := range competitive {
		norms[c.Weight] = c.Norm
	}
	for _, l := range m.Layers() {
		// onnx2torch writes the dots in a layer's name as slashes.
		if norm := cmp.Or(norms[l.Input(1)], norms[strings.ReplaceAll(l.Input(1), "/", ".")]); hasNorm(l, norm) {
			l.Weight.FilterNorm = norm
		}
	}
	return nil
}

func applyContract(in *graph.Input, c inputContract) {
	if len(c.Shape) == 0 || len(c.Shape) != len(in.Shape) || slices.Min(c.Shape) < 0 {
		return
	}
	stated := *in
	stated.Shape = make([]int, len(in.Shape))
	for i := range in.Shape {
		stated.Shape[i] = cmp.Or(in.Shape[i], c.Shape[i])
		if in.Resizable && i > 0 {
			stated.Shape[i] = cmp.Or(c.Shape[i], in.Shape[i])
		}
	}
	stated.Resizable = in.Resizable || len(in.Shape) > 1 && slices.Max(in.Shape[1:]) == 0 &&
		slices.Min(stated.Shape) > 0
	stated.Crop, stated.Rate = in.Crop || c.Crop, max(c.Rate, 0)
	stated.Signal, stated.BGR = c.Kind == signalName, c.ChannelOrder == "BGR"
	stated.Scale, stated.Mean, stated.Deviation = c.Scale, c.Mean, c.Deviation
	if _, _, err := stated.Affine(); err == nil {
		*in = stated
	}
}

// hasNorm reports whether every filter of l has the given norm or is all zero.
// The margin allows for float16.
func hasNorm(l graph.Layer, norm float32) bool {
	if !(norm > 0) || len(l.Weight.Floats) == 0 {
		return false
	}
	squares := make([]float64, l.Filters())
	for i, w := range l.Weight.Floats {
		filter, _ := l.Locate(i)
		squares[filter] += float64(w) * float64(w)
	}
	return !slices.ContainsFunc(squares, func(s float64) bool {
		return s != 0 && math.Abs(math.Sqrt(s)/float64(norm)-1) > 0.01
	})
}
