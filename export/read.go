package export

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// ReadFile reads an ONNX file or a checkpoint. Weights in side files are read
// from the file's folder.
func ReadFile(path string) (*graph.Model, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	m, err := read(f, info.Size(), filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if m.Classes == nil && m.Source != nil {
		m.Classes = classesBeside(m, path)
	}
	return m, nil
}

// Unmarshal is [ReadFile] for a model in memory, which cannot have side files.
func Unmarshal(data []byte) (*graph.Model, error) {
	return read(bytes.NewReader(data), int64(len(data)), "")
}

func read(r io.ReaderAt, size int64, folder string) (*graph.Model, error) {
	if err := onnxpb.Check(r, size); err != nil {
		return nil, recognise(r, err)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(io.NewSectionReader(r, 0, size), data); err != nil {
		return nil, err
	}
	file, err := decodeFile(data)
	if err != nil {
		return nil, err
	}
	if _, ok := metadataOf(file)[checkpointKey]; ok {
		return decodeCheckpoint(file)
	}
	var sideFiles []string
	if external := externalTensors(file); len(external) > 0 {
		if sideFiles, err = inlineSideFiles(external, folder, size); err != nil {
			return nil, err
		}
		if data, err = file.Marshal(); err != nil {
			return nil, err
		}
	}
	imported, err := importFile(file)
	if err != nil {
		return nil, err
	}
	imported.model.Source, imported.model.SideFiles = data, sideFiles
	return imported.model, nil
}

// lookalikes are the beginnings of files that people take for a model.
var lookalikes = []struct{ prefix, explanation string }{
	{"version https://git-lfs", "this is a Git LFS pointer, not the model: fetch it with `git lfs pull`"},
	{"/annex/objects/", "this is a git-annex pointer, not the model: fetch it with `git annex get`"},
	{"<!doctype html", "this is a web page, not the model: download the raw file"},
	{"<html", "this is a web page, not the model: download the raw file"},
	{"pk\x03\x04", "this is a zip archive, or a PyTorch or Keras model: unpack it, or convert it to ONNX"},
	{"\x1f\x8b", "this is a gzip archive: unpack it"},
}

// recognise explains what a file is, given that it is no model.
func recognise(r io.ReaderAt, otherwise error) error {
	head := make([]byte, 64)
	n, _ := r.ReadAt(head, 0) // whatever could be read will do
	head = bytes.TrimSpace(head[:n])
	for _, l := range lookalikes {
		if len(head) >= len(l.prefix) && bytes.EqualFold(head[:len(l.prefix)], []byte(l.prefix)) {
			return errors.New(l.explanation)
		}
	}
	return otherwise
}

// decodeFile decodes a model and refuses the kinds that cannot be run.
func decodeFile(data []byte) (*onnxpb.ModelProto, error) {
	if len(data) == 0 {
		return nil, errors.New("the file is empty")
	}
	file, err := onnxpb.Decode(data)
	if err != nil {
		return nil, err
	}
	if file.Graph == nil {
		return nil, errors.New("truncated, or not an ONNX model: it has no graph")
	}
	nodes := file.Graph.Node
	if opsetOf(file) == 0 {
		what := "its operators"
		if i := slices.IndexFunc(nodes, func(p *onnxpb.NodeProto) bool { return isStandard(p.GetDomain()) }); i >= 0 {
			what = describe(nodes[i]) + " and the other nodes"
		}
		return nil, fmt.Errorf("the model states no opset of the standard operators, so %s have no defined meaning: "+
			"it is truncated, or too old and must be exported again with a current tool", what)
	}
	if i := slices.IndexFunc(nodes, computesOnIntegers); i >= 0 {
		return nil, fmt.Errorf("the model is quantised (%s), and only the QDQ form of that runs here: "+
			"start from the floating-point model, and quantise the result", describe(nodes[i]))
	}
	return file, nil
}

func computesOnIntegers(p *onnxpb.NodeProto) bool {
	op := p.GetOpType()
	return strings.HasPrefix(op, "QLinear") || slices.Contains([]string{"DynamicQuantizeLinear",
		"DynamicQuantizeMatMul", "ConvInteger", "MatMulInteger", "MatMulIntegerToFloat", "MatMulNBits", "QGemm"}, op)
}
