package experiment

import (
	"context"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/runstore"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// Export writes the best weights of a run as an ONNX file, and checks that the
// file gives their results. If anything fails, a file that was at path stays.
func Export(ctx context.Context, run, path string, opts export.Options, o Observer) (export.Check, error) {
	m, err := exportable(run, path, opts, o)
	if err != nil {
		return export.Check{}, err
	}
	return export.Save(ctx, path, m, opts)
}

// exportable returns a run's best weights, if they can be written to path.
func exportable(run, path string, opts export.Options, o Observer) (*graph.Model, error) {
	if _, err := Open(run); err != nil {
		return nil, err
	}
	if err := checkWritable(path, opts); err != nil {
		return nil, err
	}
	return readModel(run, o)
}

// checkWritable finds a mistake in an output's path before the work is done.
func checkWritable(path string, opts export.Options) error {
	if runstore.Holds(path) {
		return usage.Errorf("%s is part of a run: name another file", path)
	}
	return export.CanSave(path, opts)
}
