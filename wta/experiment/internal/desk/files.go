package desk

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/internal/text"
)

// files translates between the samples' files and their names in a table.
type files struct {
	// dir is the table's folder, as an absolute path.
	dir string
	// named has the identity of each file by its name, and ending by each end of that. Zero is for several.
	named, ending map[string]dataset.ID
}

func listFiles(table string, set *dataset.Set) (*files, error) {
	if info, err := os.Stat(set.Name(0)); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is no file of its own, so a table cannot name it: give a folder of images or sounds",
			set.Name(0))
	}
	dir, err := filepath.Abs(filepath.Dir(table))
	f := &files{dir: dir, named: map[string]dataset.ID{}, ending: map[string]dataset.ID{}}
	for i := range set.Len() {
		name := f.name(set.Name(i))
		f.named[name] = set.ID(i)
		for end, more := strings.ToLower(name), true; more; _, end, more = strings.Cut(end, "/") {
			for _, key := range []string{end, strings.TrimSuffix(end, filepath.Ext(end))} {
				if other, taken := f.ending[key]; taken && other != set.ID(i) {
					f.ending[key] = 0
				} else {
					f.ending[key] = set.ID(i)
				}
			}
		}
	}
	return f, err
}

// name returns how the table names a file: from its own folder if the file lies below that, else in full.
func (f *files) name(path string) string {
	path, _ = filepath.Abs(path) // it has worked for the table
	if below, err := filepath.Rel(f.dir, path); err == nil && filepath.IsLocal(below) {
		path = below
	}
	return strings.TrimSpace(norm.NFC.String(text.Decode([]byte(filepath.ToSlash(path)))))
}

// find returns the sample that a cell names, or zero. People leave out folders and extensions.
func (f *files) find(cell string) dataset.ID {
	if id, ok := f.named[cell]; ok {
		return id
	}
	cell = norm.NFC.String(strings.ReplaceAll(cell, `\`, "/"))
	path := filepath.FromSlash(cell)
	if !filepath.IsAbs(path) {
		path = filepath.Join(f.dir, path)
	}
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return f.named[f.name(path)]
	}
	return f.ending[strings.ToLower(cell)]
}
