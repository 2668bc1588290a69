package experiment

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/wtaonnx/wtaonnx/internal/atomicfile"
)

// Runs is the folder in which runs are made and looked for by default.
const Runs = "runs"

// runFormat rises when a run folder's files change their meaning.
const runFormat = 2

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
	// A comparison has these in place of the first two.
	comparisonFile = "comparison.json"
	verdictsFile   = "verdicts.json"
	// partPrefix starts the name of a file that atomicfile has yet to finish.
	partPrefix = ".tmp-"
)

// folder is the path of a run or a comparison.
type folder string

func (f folder) path(file string) string { return filepath.Join(string(f), file) }

func (f folder) write(file string, data []byte) error {
	if err := atomicfile.Write(f.path(file), data); err != nil {
		return fmt.Errorf("writing %s: %w", f.path(file), err)
	}
	return nil
}

func (f folder) writeJSON(file string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return f.write(file, append(data, '\n'))
}

func (f folder) readJSON(file string, value any) error {
	data, err := os.ReadFile(f.path(file))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s is damaged: %w", f.path(file), err)
	}
	return nil
}

// readRecord reads the file that a folder starts with, if its format is this version's.
func (f folder) readRecord(file string, value any) error {
	var version struct{ Format int }
	switch err := f.readJSON(file, &version); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s holds no %s (%s: %w)", f, strings.TrimSuffix(file, ".json"), file, fs.ErrNotExist)
	case err != nil:
		return err
	case version.Format < 1 || version.Format > runFormat:
		return fmt.Errorf("%s has format %d, and this version of wtaonnx reads up to %d", f, version.Format, runFormat)
	}
	return f.readJSON(file, value)
}

// begun reports whether a run or a comparison has been started here.
func (f folder) begun() bool {
	_, run := os.Stat(f.path(recordFile))
	_, comparison := os.Stat(f.path(comparisonFile))
	return run == nil || comparison == nil
}

// newest returns the latest finished or unfinished folder in Runs, or nothing.
func newest(firstFile, lastFile string, finished bool) (dir string) {
	var latest time.Time
	entries, _ := os.ReadDir(Runs) // no folder, no runs
	for _, entry := range entries {
		path := filepath.Join(Runs, entry.Name())
		info, err := os.Stat(filepath.Join(path, lastFile))
		if (err == nil) != finished {
			continue
		}
		if !finished {
			info, err = os.Stat(filepath.Join(path, firstFile))
		}
		if err == nil && !info.ModTime().Before(latest) {
			dir, latest = path, info.ModTime()
		}
	}
	return dir
}

// checkVacant returns an error if starting in dir could overwrite anything.
func checkVacant(dir string) error {
	entries, err := os.ReadDir(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case folder(dir).begun():
		return fmt.Errorf("%s already holds a run, which is never overwritten: resume it, or name another folder", dir)
	case slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return e.Name() != lockFile && !strings.HasPrefix(e.Name(), partPrefix+recordFile) && !strings.HasPrefix(e.Name(), partPrefix+comparisonFile)
	}):
		return fmt.Errorf("%s is not empty: name a new folder for the run", dir)
	}
	return err
}

// createFolder makes and locks dir or, if that is empty, the next numbered
// folder of its kind in Runs, and writes its first file.
func createFolder(dir, kind, file string, record any) (_ string, release func(), err error) {
	err = os.MkdirAll(cmp.Or(dir, Runs), 0o777)
	for n := 1; err == nil && dir == ""; n++ {
		dir = filepath.Join(Runs, fmt.Sprintf("%s-%03d", kind, n))
		if err = os.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) {
			dir, err = "", nil
		}
	}
	if err == nil {
		release, err = folder(dir).lock()
	}
	if err != nil {
		return "", nil, err
	}
	if err = checkVacant(dir); err == nil {
		err = folder(dir).writeJSON(file, record)
	}
	if err != nil {
		release()
		return "", nil, err
	}
	return dir, release, nil
}

// lock claims the folder until release is called or the process ends, and
// clears away the half-written files of a process that was killed.
func (f folder) lock() (release func(), err error) {
	lock := flock.New(f.path(lockFile))
	if locked, err := tryLock(lock); errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK) {
		return func() {}, nil // some cluster file systems have no locks
	} else if err != nil {
		return nil, fmt.Errorf("locking %s: %w", f, err)
	} else if !locked {
		return nil, fmt.Errorf("another process is writing %s", f)
	}
	parts, _ := fs.Glob(os.DirFS(string(f)), partPrefix+"*") // the pattern is valid
	for _, part := range parts {
		os.Remove(f.path(part))
	}
	return func() { lock.Close() }, nil
}

var tryLock = (*flock.Flock).TryLock
