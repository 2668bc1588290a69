package export

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// externalTensors returns the tensors, anywhere in the file, that lie in side files.
func externalTensors(file *onnxpb.ModelProto) []*onnxpb.TensorProto {
	var external []*onnxpb.TensorProto
	add := func(tensors ...*onnxpb.TensorProto) {
		for _, t := range tensors {
			if t.GetDataLocation() == onnxpb.TensorProto_EXTERNAL {
				external = append(external, t)
			}
		}
	}
	addSparse := func(tensors ...*onnxpb.SparseTensorProto) {
		for _, t := range tensors {
			add(t.GetValues(), t.GetIndices())
		}
	}
	graphs := []*onnxpb.GraphProto{file.Graph}
	for _, f := range file.Functions {
		graphs = append(graphs, &onnxpb.GraphProto{Node: f.Node})
	}
	for _, training := range file.TrainingInfo {
		graphs = append(graphs, training.Initialization, training.Algorithm)
	}
	eachGraph(graphs, func(g *onnxpb.GraphProto) {
		add(g.Initializer...)
		addSparse(g.SparseInitializer...)
		for _, n := range g.Node {
			for _, a := range n.Attribute {
				add(a.T)
				add(a.Tensors...)
				addSparse(a.SparseTensor)
				addSparse(a.SparseTensors...)
			}
		}
	})
	return external
}

// extent is a stretch of a side file.
type extent struct {
	file           string
	offset, length int64
	fileSize       int64
}

// inlineSideFiles moves the tensors' data into the model, which then stands
// alone wherever it is written. Nothing is read until all sizes are known to be
// true.
func inlineSideFiles(tensors []*onnxpb.TensorProto, folder string, modelSize int64) (paths []string, _ error) {
	if folder == "" {
		return nil, fmt.Errorf("tensor %q is in a side file: read the model from its folder, with ReadFile",
			tensors[0].GetName())
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()

	extents := make([]extent, len(tensors))
	var claimed, available int64
	counted := map[string]bool{}
	for i, t := range tensors {
		e, err := locateData(root, t)
		if err != nil {
			return nil, fmt.Errorf("tensor %q: %w", t.GetName(), err)
		}
		extents[i], claimed = e, min(claimed+e.length, onnxpb.MaxSize)
		if !counted[e.file] {
			counted[e.file], available, paths = true, available+e.fileSize, append(paths, filepath.Join(folder, e.file))
		}
	}
	switch {
	case modelSize+claimed > onnxpb.MaxSize:
		return nil, fmt.Errorf("with its side files the model has more than %d bytes, the limit of an ONNX file",
			onnxpb.MaxSize)
	case claimed > available+maxCopied:
		return nil, fmt.Errorf("its tensors claim %d bytes of side files that hold %d", claimed, available)
	}
	for i, t := range tensors {
		if t.RawData, err = extents[i].read(root); err != nil {
			return nil, fmt.Errorf("tensor %q: %w", t.GetName(), err)
		}
		t.DataLocation, t.ExternalData = nil, nil
	}
	return paths, nil
}

func locateData(root *os.Root, t *onnxpb.TensorProto) (extent, error) {
	entries := entryMap(t.ExternalData)
	location := entries["location"]
	// Windows exporters write backslashes.
	e := extent{file: filepath.Clean(filepath.FromSlash(strings.ReplaceAll(location, `\`, "/")))}
	if !filepath.IsLocal(e.file) {
		return e, fmt.Errorf("its side file %q is outside the model's folder", location)
	}
	info, err := root.Stat(e.file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return e, fmt.Errorf("its side file %q is missing: put it beside the model", location)
	case err != nil:
		return e, fmt.Errorf("its side file %q must be readable and inside the model's folder: %w", location, err)
	case !info.Mode().IsRegular():
		return e, fmt.Errorf("its side file %q is not a file", location)
	}
	count, err := t.Len()
	if err != nil {
		return e, err
	}
	needed := int64(count) * int64(t.Type().Width())
	offset, offsetErr := strconv.ParseUint(cmp.Or(entries["offset"], "0"), 10, 62)
	length, lengthErr := strconv.ParseUint(cmp.Or(entries["length"], "0"), 10, 62)
	e.offset, e.fileSize = int64(offset), info.Size()
	if e.length = cmp.Or(int64(length), needed); count > 0 && e.length == 0 {
		e.length = max(e.fileSize-e.offset, 0)
	}
	switch {
	case offsetErr != nil || lengthErr != nil:
		return e, fmt.Errorf("its offset or length in the side file %q is not a size", location)
	case t.Type().Width() > 0 && e.length != needed:
		return e, fmt.Errorf("its shape %v needs %d bytes, but it has %d in the side file %q", t.Dims, needed, e.length,
			location)
	case e.offset+e.length > e.fileSize:
		return e, fmt.Errorf(
			"its side file %q is truncated or a Git LFS pointer: it has %d bytes, and the tensor ends at %d",
			location, e.fileSize, e.offset+e.length)
	}
	return e, nil
}

func (e extent) read(root *os.Root) ([]byte, error) {
	f, err := root.Open(e.file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := make([]byte, e.length)
	_, err = f.ReadAt(data, e.offset)
	return data, err
}
