package experiment

import (
	"context"
	"fmt"
	"os"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/wta/internal/feed"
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

// Export writes the best weights of a run as an ONNX file, and checks that the
// file gives their results. If anything fails, a file that was at path stays.
func Export(ctx context.Context, run, path string, opts export.Options, o Observer) (export.Check, error) {
	if _, err := Open(run); err != nil {
		return export.Check{}, err
	}
	if err := checkWritable(path, opts); err != nil {
		return export.Check{}, err
	}
	m, err := readModel(run, o)
	if err != nil {
		return export.Check{}, err
	}
	return export.Save(ctx, path, m, opts)
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, secondErr := os.Stat(b)
	return err == nil && secondErr == nil && os.SameFile(first, second)
}

// openModel reads a model and settles what it takes.
func openModel(path string, o ModelOptions) (*graph.Model, error) {
	m, err := readModel(path, o.Observer)
	if err != nil {
		return nil, err
	}
	if err := (feed.Stated{Size: o.Size, Signal: o.Signal, Pixels: o.Pixels, Classes: o.Classes}).Apply(m, o.Observer.say); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// openClassifier is openModel for a model that has to run to its end.
func openClassifier(path string, o ModelOptions) (*graph.Model, error) {
	m, err := openModel(path, o)
	if err != nil {
		return nil, err
	}
	if _, err := builder.Classes(m); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}
