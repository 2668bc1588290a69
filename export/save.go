package export

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/atomicfile"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// Save is [WriteFile] with two guards: nothing is put at path unless a draft
// passes [Verify], and only a model that wtaonnx wrote is replaced.
func Save(ctx context.Context, path string, m *graph.Model, opts Options) (Check, error) {
	if err := CanSave(path, opts); err != nil {
		return Check{}, err
	}
	data, err := Marshal(m, opts)
	var draft *graph.Model
	var check Check
	if err == nil {
		draft, err = Unmarshal(data)
	}
	if err == nil {
		check, err = verify(ctx, "the draft", draft, m)
	}
	if err == nil {
		err = atomicfile.Write(path, data)
	}
	if err != nil {
		return check, fmt.Errorf("%s was not written: %w", path, err)
	}
	return check, nil
}

// CanSave returns the objection that [Save] would have to path, before any work is done.
func CanSave(path string, opts Options) error {
	if _, err := os.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s cannot be written, as there is no folder %s", path, filepath.Dir(path))
	}
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is a folder or a device: name the file to write", path)
	case !opts.Force && info.Size() > 0 && !isOurs(path, info.Size()):
		return fmt.Errorf("%s exists, and is not a model that wtaonnx wrote: name another file, or replace it with "+
			"--force", path)
	}
	return nil
}

func isOurs(path string, size int64) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	if onnxpb.Check(f, size) != nil {
		return false
	}
	data, _ := os.ReadFile(path) // a part does not decode
	file, err := onnxpb.Decode(data)
	return err == nil && metadataOf(file)[formatKey] != ""
}
