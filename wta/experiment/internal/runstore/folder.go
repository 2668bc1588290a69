// Package runstore keeps runs and comparisons in folders.
package runstore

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

// Format rises when a run folder's files change their meaning.
const Format = 2

// The files of a run folder.
const (
	RecordFile     = "run.json"
	ResultFile     = "result.json"
	checkpointFile = "checkpoint.zip"
	metricsFile    = "metrics.csv"
	confusionFile  = "confusion.csv"
	bestFile       = "best.onnx"
	lastFile       = "last.onnx"
	lockFile       = ".lock"
	// A comparison has these in place of the first two.
	ComparisonFile = "comparison.json"
	VerdictsFile   = "verdicts.json"
	// ReportFile is the page that shows either.
	ReportFile = "report.html"
)

// Folder is the path of a run or a comparison.
type Folder string

// Path returns that of a file in the folder.
func (f Folder) Path(file string) string { return filepath.Join(string(f), file) }

// Write replaces a file, atomically.
func (f Folder) Write(file string, data []byte) error {
	if err := atomicfile.Write(f.Path(file), data); err != nil {
		return fmt.Errorf("writing %s: %w", f.Path(file), err)
	}
	return nil
}

func (f Folder) WriteJSON(file string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return f.Write(file, append(data, '\n'))
}

func (f Folder) ReadJSON(file string, value any) error {
	data, err := os.ReadFile(f.Path(file))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s is damaged: %w", f.Path(file), err)
	}
	return nil
}

// ReadRecord reads the file that a folder starts with, if its format is this version's.
func (f Folder) ReadRecord(file string, value any) error {
	var version struct{ Format int }
	switch err := f.ReadJSON(file, &version); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s holds no %s (%s: %w)", f, strings.TrimSuffix(file, ".json"), file, fs.ErrNotExist)
	case err != nil:
		return err
	case version.Format < 1 || version.Format > Format:
		return fmt.Errorf("%s has format %d, and this version of wtaonnx reads up to %d", f, version.Format, Format)
	}
	return f.ReadJSON(file, value)
}

// begun reports whether a run or a comparison has been started here.
func (f Folder) begun() bool {
	_, run := os.Stat(f.Path(RecordFile))
	_, comparison := os.Stat(f.Path(ComparisonFile))
	return run == nil || comparison == nil
}

// Newest returns the latest finished or unfinished folder in Runs, or nothing.
func Newest(firstFile, lastFile string, finished bool) (dir string) {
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

// CheckVacant returns an error if starting in dir could overwrite anything.
func CheckVacant(dir string) error {
	entries, err := os.ReadDir(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case Folder(dir).begun():
		return fmt.Errorf("%s already holds a run, which is never overwritten: resume it, or name another folder", dir)
	case slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return e.Name() != lockFile && !strings.HasPrefix(e.Name(), atomicfile.PartPrefix+RecordFile) &&
			!strings.HasPrefix(e.Name(), atomicfile.PartPrefix+ComparisonFile)
	}):
		return fmt.Errorf("%s is not empty: name a new folder for the run", dir)
	}
	return err
}

// Create makes and locks dir or, if that is empty, the next numbered
// folder of its kind in Runs, and writes its first file. It hands keep what unlocks it.
func Create(dir, kind, file string, record any, keep func(release func())) (_ string, err error) {
	err = os.MkdirAll(cmp.Or(dir, Runs), 0o777)
	for n := 1; err == nil && dir == ""; n++ {
		dir = filepath.Join(Runs, fmt.Sprintf("%s-%03d", kind, n))
		if err = os.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) {
			dir, err = "", nil
		}
	}
	if err == nil {
		err = Folder(dir).Lock(keep)
	}
	if err != nil {
		return "", err
	}
	if err = CheckVacant(dir); err == nil {
		err = Folder(dir).WriteJSON(file, record)
	}
	return dir, err
}

// Lock claims the folder until what it hands keep is called or the process ends, and
// clears away the half-written files of a process that was killed.
func (f Folder) Lock(keep func(release func())) error {
	lock := flock.New(f.Path(lockFile))
	if locked, err := tryLock(lock); errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK) {
		return nil // some cluster file systems have no locks
	} else if err != nil {
		return fmt.Errorf("locking %s: %w", f, err)
	} else if !locked {
		return fmt.Errorf("another process is writing %s", f)
	}
	parts, _ := fs.Glob(os.DirFS(string(f)), atomicfile.PartPrefix+"*") // the pattern is valid
	for _, part := range parts {
		os.Remove(f.Path(part))
	}
	keep(func() { lock.Close() })
	return nil
}

var tryLock = (*flock.Flock).TryLock

// Holds reports whether path is one of the files of a run or a comparison.
func Holds(path string) bool {
	own := []string{RecordFile, ResultFile, checkpointFile, bestFile, lastFile, metricsFile, confusionFile, ReportFile,
		ComparisonFile, VerdictsFile}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return slices.Contains(own, strings.ToLower(filepath.Base(path))) && Folder(filepath.Dir(path)).begun()
}
