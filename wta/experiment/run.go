package experiment

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/wtaonnx/wtaonnx/wta/internal/memory"
)

// Run is a run folder, finished or not.
type Run struct {
	Format   int      `json:"format"`
	Settings Settings `json:"settings"`
	Plan
	// Fingerprint identifies the samples and labels that the run uses.
	Fingerprint string `json:"fingerprint"`
	// Inherited is what the model that the run started from had learned.
	Inherited memory.Memory `json:"inherited,omitzero"`
	// Result is nil until the run has finished.
	Result *Result `json:"-"`
}

// Open reads the run in a folder. A run may be read while it is being written.
func Open(dir string) (*Run, error) {
	r := &Run{Plan: Plan{Dir: dir}}
	if err := r.folder().readRecord(recordFile, r); err != nil {
		return nil, err
	}
	if err := r.folder().readJSON(resultFile, &r.Result); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if r.Result != nil {
		r.Result.Run = dir
	}
	return r, nil
}

// Newest returns the run in [Runs] that finished last.
func Newest() (string, error) {
	if dir := newest(recordFile, resultFile, true); dir != "" {
		return dir, nil
	}
	return "", fmt.Errorf("there is no finished run in %s: train one, or name its folder", Runs)
}

func (r *Run) folder() folder { return folder(r.Dir) }
