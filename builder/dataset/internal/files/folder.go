package files

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/djherbis/times"
)

// maxDepth bounds the nesting of folders, and so any cycle in an fs.FS.
const maxDepth = 64

// Listing is the content of a folder, in order of path.
type Listing struct {
	Files []*File
	// Broken names the symbolic links that lead nowhere.
	Broken []string
}

// List lists a directory and all below it, following symbolic links.
func List(ctx context.Context, dir string) (*Listing, error) {
	return (&folder{dir: dir, version: absolute(dir)}).list(ctx)
}

// ListFS lists a file system. Its files have new versions each time, since it
// may tell nothing of their changes.
func ListFS(ctx context.Context, fsys fs.FS) (*Listing, error) {
	return (&folder{fsys: fsys, version: rand.Text()}).list(ctx)
}

func (d *folder) file(name string, info fs.FileInfo) *File {
	mark := info.ModTime().UnixNano()
	if d.fsys == nil {
		// Copying and unpacking can preserve the time of modification, but not this.
		if stamps := times.Get(info); stamps.HasChangeTime() {
			mark = 31*mark + stamps.ChangeTime().UnixNano()
		}
	}
	return &File{Path: name, Size: info.Size(), in: d, mark: mark}
}

func (d *folder) stat(name string) (fs.FileInfo, error) {
	if d.fsys != nil {
		return fs.Stat(d.fsys, name)
	}
	return os.Stat(d.onDisk(name))
}

func (d *folder) readDir(name string) ([]fs.DirEntry, error) {
	if d.fsys != nil {
		return fs.ReadDir(d.fsys, name)
	}
	return os.ReadDir(d.onDisk(name))
}

func (d *folder) list(ctx context.Context) (*Listing, error) {
	root, err := d.stat(".")
	if err != nil {
		return nil, err
	}
	listing := &Listing{}
	if err := d.walk(ctx, ".", []fs.FileInfo{root}, listing); err != nil {
		return nil, err
	}
	sortByPath(listing.Files)
	return listing, nil
}

// walk adds the files below dir. A link back to one of its parents is left out.
func (d *folder) walk(ctx context.Context, dir string, parents []fs.FileInfo, listing *Listing) error {
	if len(parents) > maxDepth {
		return fmt.Errorf("%s: folders are nested more than %d deep", d.onDisk(dir), maxDepth)
	}
	entries, err := d.readDir(dir)
	if err != nil || isRun(entries) {
		return err
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return isClutter(entry.Name()) })
	files, folders := make([]*File, len(entries)), make([]fs.FileInfo, len(entries))
	err = ForEach(ctx, len(entries), 256, func(i int) error {
		name := path.Join(dir, entries[i].Name())
		switch info, err := d.stat(name); {
		case err != nil && entries[i].Type() != fs.ModeSymlink && !errors.Is(err, fs.ErrNotExist):
			return err
		case err != nil:
		case info.IsDir():
			folders[i] = info
		case info.Mode().IsRegular():
			files[i] = d.file(name, info)
		}
		return nil
	})
	for i := 0; i < len(entries) && err == nil; i++ {
		switch {
		case files[i] != nil:
			listing.Files = append(listing.Files, files[i])
		case folders[i] == nil && entries[i].Type() == fs.ModeSymlink:
			listing.Broken = append(listing.Broken, d.onDisk(path.Join(dir, entries[i].Name())))
		case folders[i] != nil &&
			!slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, folders[i]) }):
			err = d.walk(ctx, path.Join(dir, entries[i].Name()), append(parents, folders[i]), listing)
		}
	}
	return err
}

// Ancestor returns the deepest folder that holds all the files. It is relative if the first is.
func Ancestor(names ...string) string {
	dir := filepath.Dir(names[0])
	for _, name := range names {
		for !filepath.IsLocal(relative(dir, name)) && filepath.Dir(absolute(dir)) != absolute(dir) {
			dir = filepath.Join(dir, "..")
		}
	}
	return dir
}

// absolute fails only without a working folder, where no relative path opens either.
func absolute(path string) string {
	path, _ = filepath.Abs(path)
	return path
}

// relative returns the way from a folder to a file, which is empty between drives.
func relative(dir, name string) string {
	below, _ := filepath.Rel(absolute(dir), absolute(name))
	return below
}

// Stat returns files on disk. Their paths lead from the deepest folder that
// holds them all, so that the folders which tell them apart still count.
func Stat(names ...string) ([]*File, error) {
	dir := Ancestor(names...)
	root, list := &folder{dir: dir, version: absolute(dir)}, make([]*File, len(names))
	for i, name := range names {
		info, err := os.Stat(name)
		if err != nil {
			return nil, err
		}
		if !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a regular file", name)
		}
		list[i] = root.file(filepath.ToSlash(relative(dir, name)), info)
	}
	return list, nil
}

// isRun recognises a folder that wtaonnx wrote, whose figures and tables are no data.
func isRun(entries []fs.DirEntry) bool {
	has := func(names ...string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return slices.Contains(names, e.Name()) })
	}
	return has("run.json", "comparison.json") && has(".lock", "checkpoint.zip", "verdicts.json")
}
