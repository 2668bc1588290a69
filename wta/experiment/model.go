package experiment

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/export"
)

// readModel reads an ONNX file, or the best weights of a run folder.
func readModel(path string, o Observer) (*graph.Model, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return export.ReadFile(path)
	}
	run, err := Open(path)
	if err != nil {
		return nil, err
	}
	m, err := run.Model()
	if err == nil && run.Result == nil {
		o.note("%s has not finished: these are its best weights so far", path)
	}
	return m, err
}

// openModel reads a model and settles what it takes.
func openModel(path string, r Reading, p Pixels, o Observer) (*graph.Model, error) {
	m, err := readModel(path, o)
	if err != nil {
		return nil, err
	}
	if err := fitInput(&m.Input, r, p, o); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// openClassifier is openModel for a model that has to run to its end.
func openClassifier(path string, r Reading, p Pixels, o Observer) (*graph.Model, error) {
	m, err := openModel(path, r, p, o)
	if err != nil {
		return nil, err
	}
	if _, err := classCount(m); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// freeSide is the default for the dimensions of an input that its file leaves free.
const freeSide = 64

func fitInput(in *graph.Input, r Reading, p Pixels, o Observer) error {
	if len(in.Shape) == 0 {
		return fmt.Errorf("the shape of its input %q is unknown", in.Name)
	}
	in.Signal = in.Signal || r.Signal
	if in.Resizable && r.Size != 0 {
		clear(in.Shape[1:])
	}
	free := slices.Contains(in.Shape[1:], 0)
	if !free && r.Size != 0 && slices.ContainsFunc(in.Shape[1:], func(side int) bool { return side != r.Size }) {
		return usagef("it takes samples of %s, so the size cannot be %d", graph.FormatShape(in.Shape), r.Size)
	}
	for i := 1; i < len(in.Shape); i++ {
		in.Shape[i] = cmp.Or(in.Shape[i], r.Size, freeSide)
	}
	if in.Shape[0] = cmp.Or(in.Shape[0], 3); free && r.Size == 0 {
		o.note("the model takes samples of any size, and gets %s: set the size to change that", graph.FormatShape(in.Shape))
	}
	for _, values := range [][]float32{p.Mean, p.Deviation} {
		if len(values) > 1 && len(values) != in.Shape[0] {
			return usagef("it takes %d channels, but %d means or deviations are given", in.Shape[0], len(values))
		}
	}
	if p.given() {
		p.applyTo(in)
	}
	return nil
}

// classCount returns the number of a classifier's outputs, or why m cannot be run as one.
func classCount(m *graph.Model) (int, error) {
	d, err := builder.Describe(m, m.Output)
	if err != nil {
		return 0, err
	}
	shape := d.Shapes[m.Output]
	if size := graph.Size(shape); size > 1 && slices.Contains(shape, size) {
		return size, nil
	}
	return 0, fmt.Errorf("it is not a classifier: its output %q has the shape %s, not a score for each of several classes", m.Output, graph.FormatShape(shape))
}

// Export writes the best weights of a run as an ONNX file, and checks that the
// file gives their results. If anything fails, a file that was at path stays.
func Export(ctx context.Context, run, path string, opts export.Options, o Observer) (export.Check, error) {
	if _, err := Open(run); err != nil {
		return export.Check{}, err
	}
	if err := checkWritable(path); err != nil {
		return export.Check{}, err
	}
	m, err := readModel(run, o)
	if err != nil {
		return export.Check{}, err
	}
	return writeChecked(ctx, path, m, opts)
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, secondErr := os.Stat(b)
	return err == nil && secondErr == nil && os.SameFile(first, second)
}

// writeChecked verifies a draft of the file before anything is put at path.
func writeChecked(ctx context.Context, path string, m *graph.Model, opts export.Options) (check export.Check, err error) {
	dir, err := os.MkdirTemp(filepath.Dir(path), partPrefix)
	if err != nil {
		return check, fmt.Errorf("%s was not written: %w", path, err)
	}
	defer os.RemoveAll(dir)
	draft := filepath.Join(dir, "draft.onnx")
	if err = export.WriteFile(draft, m, opts); err == nil {
		check, err = export.Verify(ctx, draft, m)
	}
	if err != nil {
		return check, fmt.Errorf("%s was not written: %w", path, err)
	}
	return check, os.Rename(draft, path)
}
