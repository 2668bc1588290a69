package dataset

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/sheet"
	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/table"
)

// listAround lists the data that a table on disk is about: the folder that holds
// the files which it names. Where it gives no whole paths, that is its own folder.
func (l *loader) listAround(file *files.File) ([]*files.File, error) {
	sheets, err := l.sheets(file)
	if err != nil {
		return nil, err
	}
	own := filepath.Dir(file.Name())
	var named []string
	for _, s := range sheets {
		if s.Embeds || table.HoldsSamples(s) {
			return []*files.File{file}, nil
		}
		var most []string
		for _, reading := range s.Readings {
			if found := existingMedia(own, reading); len(found) > len(most) {
				most = found
			}
		}
		named = append(named, most...)
	}
	if named == nil {
		return l.listFolder(own)
	}
	dir := files.Ancestor(named...)
	if holdsHome(dir) {
		l.note("read only the files that %s names, since they have no folder of their own", file.Name())
		return files.Stat(named...)
	}
	for _, above := range []string{filepath.Join(dir, ".."), filepath.Join(dir, "..", "..")} {
		if !holdsHome(above) && isDivided(above, dir) {
			dir = above
			break
		}
	}
	if dir != own {
		l.note("read %s, where the files of %s lie", dir, file.Name())
	}
	return l.listFolder(dir)
}

// existingMedia returns the images and sounds that cells name, absolutely or from a folder.
func existingMedia(dir string, reading sheet.Reading) (paths []string) {
	for row := range reading.Rows {
		for _, cell := range row.Cells {
			if !isMedia(&files.File{Path: cell}) {
				continue
			}
			path := filepath.FromSlash(strings.ReplaceAll(cell, `\`, "/"))
			if !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				paths = append(paths, filepath.Clean(path))
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// holdsHome reports whether a folder is too wide to be data: the user's own, or a root or the like above it.
func holdsHome(dir string) bool {
	dir, _ = filepath.Abs(dir)
	home, err := os.UserHomeDir()
	return dir == filepath.Dir(dir) ||
		err == nil && files.Ancestor(filepath.Join(dir, "x"), filepath.Join(home, "x")) == dir
}

// isDivided reports whether the data goes on beside dir, in a folder above it:
// dir lies in its training split, or it has a folder of unlabelled files.
func isDivided(above, dir string) bool {
	entries, _ := os.ReadDir(above) // what cannot be listed is no part of the data
	dir, _ = filepath.Abs(dir)
	above, _ = filepath.Abs(above)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		named, _ := splitInName(e.Name())
		holdsDir := strings.HasPrefix(dir+string(filepath.Separator),
			filepath.Join(above, e.Name())+string(filepath.Separator))
		return !e.Type().IsRegular() &&
			(named == trainSplit && holdsDir || named == unlabeledSplit && above == filepath.Dir(dir))
	})
}
