package export

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/atomicfile"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// Options controls how a model is written. The zero value writes it for other
// runtimes, with logits as its output.
type Options struct {
	// Probabilities ends the graph in a Softmax, whose output is "probabilities".
	// An imported model that already ends in one stays as it is.
	Probabilities bool
	// Embedding adds the outputs "embedding", which is what the head receives, and "novelty",
	// which is above 1 for an unknown sample. The model must have [graph.Prototypes].
	Embedding bool
	// Checkpoint folds, renames and rounds nothing, so that [ReadFile] restores
	// the model exactly. Such a file is for resuming, not for other runtimes.
	Checkpoint bool
	// Force lets [Save] replace a file that wtaonnx did not write.
	Force bool
}

// WriteFile writes the model to path. If it fails, a file that was there is
// left whole.
func WriteFile(path string, m *graph.Model, opts Options) error {
	data, err := Marshal(m, opts)
	if err == nil {
		err = atomicfile.Write(path, data)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

// Marshal returns the model as an ONNX file. The same model gives the same
// bytes, and is not modified.
func Marshal(m *graph.Model, opts Options) ([]byte, error) {
	if err := checkWritable(m, opts); err != nil {
		return nil, err
	}
	var file *onnxpb.ModelProto
	var err error
	switch {
	case opts.Checkpoint:
		file, err = encodeCheckpoint(m)
	case m.Source != nil:
		file, err = patchSource(m.Clone(), opts)
	default:
		file, err = encodeBuilt(m.Clone(), opts)
	}
	if err != nil {
		return nil, err
	}
	if size := file.Size(); size > onnxpb.MaxSize {
		return nil, fmt.Errorf("the model needs %d bytes; an ONNX file has at most %d", size, onnxpb.MaxSize)
	}
	return file.Marshal()
}

func checkWritable(m *graph.Model, opts Options) error {
	switch {
	case m == nil || len(m.Nodes) == 0 && m.Source == nil:
		return errors.New("the model is empty")
	case opts.Checkpoint && (opts.Probabilities || opts.Embedding):
		return errors.New("a checkpoint stores the model as it is, and cannot add probabilities or an embedding")
	}
	for _, name := range slices.Sorted(maps.Keys(m.Tensors)) {
		t := m.Tensors[name]
		if count := len(t.Floats) + len(t.Ints); t.Unsupported == "" && count != graph.Size(t.Shape) {
			return fmt.Errorf("tensor %q has shape %s but %d values", name, graph.FormatShape(t.Shape), count)
		}
		if !opts.Checkpoint && t.Role != graph.Constant && slices.ContainsFunc(t.Floats, notFinite) {
			return fmt.Errorf("tensor %q holds NaN or infinity: train again with a lower learning rate", name)
		}
	}
	return nil
}

func notFinite(v float32) bool { return !(math.Abs(float64(v)) <= math.MaxFloat32) }
