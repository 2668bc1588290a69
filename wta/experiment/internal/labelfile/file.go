package labelfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/wtaonnx/wtaonnx/internal/atomicfile"
)

// File is a table on disk. It is not for concurrent use.
type File struct {
	path string
	lock *flock.Flock
	// content is the file as it was last read or written, and table what that says.
	content []byte
	table   *table
	// given holds, for each file that was labelled here, the labels that it had before.
	given map[string][]string
}

// Open reads the table at path, if there is one, and keeps other processes of this program from it.
func Open(path string) (*File, error) {
	dir, name := filepath.Split(path)
	f := &File{path: path, lock: flock.New(filepath.Join(dir, "."+name+".lock")), table: newTable(),
		given: map[string][]string{}}
	// Some file systems have no locks, but any other failure would stop the first label too.
	if locked, err := f.lock.TryLock(); err == nil && !locked {
		return nil, fmt.Errorf("another wtaonnx is working on %s: use its page, or stop it", path)
	} else if cause, ok := errors.AsType[*fs.PathError](err); ok && cause.Op == "open" {
		return nil, fmt.Errorf("%s cannot be written: %w", path, cause.Err)
	}
	content, err := f.read()
	if err == nil {
		f.content = content
		f.table, err = f.parse(content)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close lets other processes at the table.
func (f *File) Close() {
	f.lock.Close()
	os.Remove(f.lock.Path())
}

// Path is what [Open] was given.
func (f *File) Path() string { return f.path }

// Rows returns the rows that name a file.
func (f *File) Rows() (rows []Row) {
	for _, l := range f.table.lines {
		if l.File != "" {
			rows = append(rows, l.Row)
		}
	}
	return rows
}

// Apply makes all the changes or none, and returns once they are on disk. It follows a [File.Refresh].
func (f *File) Apply(changes []Change) (undo []Change, err error) {
	changed, undo, err := f.table.apply(changes)
	if err == nil {
		err = f.write(changed)
	}
	if err != nil {
		return nil, err
	}
	for _, u := range undo {
		f.given[u.File] = append(f.given[u.File], u.To)
	}
	return undo, nil
}

// Refresh takes in what another program has written. A spreadsheet saves the table as it was when
// opened, so the labels that were given here since are put back, and counted in restored.
func (f *File) Refresh() (changed bool, restored int, err error) {
	content, err := f.readSettled()
	if err != nil || bytes.Equal(content, f.content) {
		return false, 0, err
	}
	theirs, err := f.parse(content)
	if err != nil {
		return false, 0, err
	}
	if len(bytes.TrimSpace(content)) == 0 { // it was deleted
		return true, len(f.Rows()), f.write(f.table)
	}
	var lost []Change
	labels := theirs.labels()
	for _, row := range f.Rows() {
		earlier, given := f.given[row.File]
		switch label := labels[row.File]; {
		case !given || label == row.Label:
		case row.Label != "" && (label == "" || slices.Contains(earlier, label)):
			lost, labels[row.File] = append(lost, Change{File: row.File, From: label, To: row.Label,
				Chosen: row.Chosen}), row.Label
		default:
			delete(f.given, row.File) // the label is now theirs
		}
	}
	if lost == nil {
		f.content, f.table = content, theirs
		return true, 0, nil
	}
	if theirs, _, err = theirs.apply(lost); err == nil {
		err = f.write(theirs)
	}
	return err == nil, len(lost), err
}

func (f *File) read() ([]byte, error) {
	content, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// readSettled waits for a file that has changed to stop changing, since few programs save in one step.
func (f *File) readSettled() ([]byte, error) {
	const pause, patience = 100 * time.Millisecond, 50
	last := f.content
	for range patience {
		content, err := f.read()
		if err != nil || bytes.Equal(content, last) {
			return content, err
		}
		last = content
		time.Sleep(pause)
	}
	return nil, fmt.Errorf("another program keeps writing %s", f.path)
}

func (f *File) parse(content []byte) (*table, error) {
	t, err := parse(content)
	if err != nil {
		return nil, fmt.Errorf("labels cannot be added to %s: %w", f.path, err)
	}
	return t, nil
}

func (f *File) write(t *table) error {
	content := t.format()
	if err := atomicfile.Write(f.path, content); err != nil {
		return fmt.Errorf("%s cannot be written (does a spreadsheet hold it open?): %w", f.path, err)
	}
	f.content, f.table = content, t
	return nil
}
