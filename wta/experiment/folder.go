package experiment

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/wtaonnx/wtaonnx/internal/atomicfile"
)

// Runs is the folder in which runs are made and looked for by default.
const Runs = "runs"

// runFormat rises when a run folder's files change their meaning.
const runFormat = 1

// The files of a run folder.
const (
	recordFile     = "run.json"
	resultFile     = "result.json"
	checkpointFile = "checkpoint.zip"
	metricsFile    = "metrics.csv"
	confusionFile  = "confusion.csv"
	bestFile       = "best.onnx"
	lastFile       = "last.onnx"
	lockFile       = ".lock"
	// partPrefix starts the name of a file that atomicfile has yet to finish.
	partPrefix = ".tmp-"
)

// Run is a run folder, finished or not.
type Run struct {
	Format   int      `json:"format"`
	Settings Settings `json:"settings"`
	Plan
	// Fingerprint identifies the samples and labels that the run uses.
	Fingerprint string `json:"fingerprint"`
	// Result is nil until the run has finished.
	Result *Result `json:"-"`
}

// Open reads the run in a folder. A run may be read while it is being written.
func Open(dir string) (*Run, error) {
	r := &Run{}
	var version struct{ Format int }
	switch err := readJSON(filepath.Join(dir, recordFile), &version); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s holds no run (%s: %w)", dir, recordFile, fs.ErrNotExist)
	case err != nil:
		return nil, err
	case version.Format != runFormat:
		return nil, fmt.Errorf("%s has format %d, and this version of wtaonnx reads %d", dir, version.Format, runFormat)
	}
	if err := readJSON(filepath.Join(dir, recordFile), r); err != nil {
		return nil, err
	}
	if err := readJSON(filepath.Join(dir, resultFile), &r.Result); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if r.Dir = dir; r.Result != nil {
		r.Result.Run = dir
	}
	return r, nil
}

// Newest returns the run in [Runs] that finished last.
func Newest() (string, error) {
	if dir := newest(true); dir != "" {
		return dir, nil
	}
	return "", fmt.Errorf("there is no finished run in %s: train one, or name its folder", Runs)
}

// newest returns the latest finished or unfinished run, or nothing.
func newest(finished bool) (dir string) {
	var latest time.Time
	entries, _ := os.ReadDir(Runs) // no folder, no runs
	for _, entry := range entries {
		path := filepath.Join(Runs, entry.Name())
		info, err := os.Stat(filepath.Join(path, resultFile))
		if (err == nil) != finished {
			continue
		}
		if !finished {
			info, err = os.Stat(filepath.Join(path, recordFile))
		}
		if err == nil && !info.ModTime().Before(latest) {
			dir, latest = path, info.ModTime()
		}
	}
	return dir
}

func (r *Run) path(file string) string { return filepath.Join(r.Dir, file) }

func (r *Run) write(file string, data []byte) error {
	if err := atomicfile.Write(r.path(file), data); err != nil {
		return fmt.Errorf("writing %s: %w", r.path(file), err)
	}
	return nil
}

func (r *Run) writeJSON(file string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return r.write(file, append(data, '\n'))
}

func readJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

// checkVacant returns an error if starting a run in dir could overwrite anything.
func checkVacant(dir string) error {
	entries, err := os.ReadDir(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == recordFile }):
		return fmt.Errorf("%s already holds a run, which is never overwritten: resume it, or name another folder", dir)
	case slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return e.Name() != lockFile && !strings.HasPrefix(e.Name(), partPrefix+recordFile)
	}):
		return fmt.Errorf("%s is not empty: name a new folder for the run", dir)
	}
	return err
}

// makeFolder makes dir or, if that is empty, the next numbered folder in Runs.
func makeFolder(dir string) (string, error) {
	if dir != "" {
		return dir, os.MkdirAll(dir, 0o755)
	}
	err := os.MkdirAll(Runs, 0o755)
	for n := 1; err == nil; n++ {
		dir = filepath.Join(Runs, fmt.Sprintf("train-%03d", n))
		if err := os.Mkdir(dir, 0o755); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
	return "", err
}

// lockFolder claims dir until the lock is closed or the process ends, and
// clears away the half-written files of a process that was killed.
func lockFolder(dir string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(dir, lockFile))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	} else if !locked {
		return nil, fmt.Errorf("another process is writing %s", dir)
	}
	parts, _ := fs.Glob(os.DirFS(dir), partPrefix+"*") // the pattern is valid
	for _, part := range parts {
		os.Remove(filepath.Join(dir, part))
	}
	return lock, nil
}
