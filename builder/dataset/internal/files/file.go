package files

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"
)

// File is a file in a folder or an archive.
type File struct {
	// Path leads from the listing's root, with slashes, as the file system spells it.
	Path string
	Size int64
	// Class is the content of the sample's .cls file in a WebDataset shard.
	Class string
	// Under is a folder that the file counts as lying in, above its path.
	Under string

	in holder
	// mark is a member's place in its archive, or the times of a file on disk.
	mark int64
}

// holder is a folder or an archive.
type holder interface {
	open(f *File) (io.ReadCloser, error)
	// describe returns the name to show for a path, and the holder's own version.
	describe() (name, version string)
}

// Name identifies the file to a person.
func (f *File) Name() string {
	root, _ := f.in.describe()
	return filepath.Join(root, filepath.FromSlash(f.Path))
}

// Ext returns the last extension, in lower case.
func (f *File) Ext() string { return strings.ToLower(path.Ext(f.Path)) }

// Version returns values that change whenever the content does.
func (f *File) Version() (holder, path string, size, mark int64) {
	_, version := f.in.describe()
	return version, f.Path, f.Size, f.mark
}

// Part returns a stand-in for something made from the file, with a version of its own.
func (f *File) Part(name string) *File {
	part := *f
	part.Path += "\x00" + name
	return &part
}

// Open opens the file. The result is an io.ReaderAt and an io.Seeker too,
// except within a zip archive or an unusual file system.
func (f *File) Open() (io.ReadCloser, error) { return f.in.open(f) }

// ReadInto replaces the buffer's content with the file's.
func (f *File) ReadInto(buffer *bytes.Buffer) error {
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	buffer.Reset()
	// The size is only a hint, since an archive can misstate it.
	buffer.Grow(int(min(f.Size, 16<<20)) + bytes.MinRead)
	_, err = buffer.ReadFrom(io.LimitReader(content, f.Size))
	return err
}

// isClutter reports whether a file or folder of this name is no part of the data.
func isClutter(name string) bool {
	if strings.HasPrefix(name, ".") && name != "." && name != ".." || strings.HasPrefix(name, "~$") {
		return true
	}
	return slices.ContainsFunc(clutter, func(known string) bool { return strings.EqualFold(name, known) })
}

var clutter = []string{"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "@eaDir", "$RECYCLE.BIN",
	"System Volume Information", "lost+found"}

// sortByPath puts every kind of listing in one order, so that a folder and its
// archive give the same results.
func sortByPath(list []*File) {
	slices.SortStableFunc(list, func(a, b *File) int { return cmp.Compare(a.Path, b.Path) })
}

// Unpacker keeps a stream where it can be read at any offset. It calls open
// only if it does not yet have the stream that comes from f.
type Unpacker func(f *File, open func() (io.Reader, error)) (*io.SectionReader, error)

// Reader opens files for reading at any offset, and keeps them open until Close.
type Reader struct {
	Unpack Unpacker
	opened []io.Closer
}

// Close closes what was opened.
func (r *Reader) Close() {
	for _, file := range r.opened {
		file.Close()
	}
	r.opened = nil
}

// interruptible ends a long read when its context does.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// folder holds the files of a directory on disk or, if fsys is set, of that.
type folder struct {
	dir, version string
	fsys         fs.FS
}

func (d *folder) describe() (name, version string) { return d.dir, d.version }

func (d *folder) onDisk(name string) string { return filepath.Join(d.dir, filepath.FromSlash(name)) }

func (d *folder) open(f *File) (io.ReadCloser, error) {
	if d.fsys != nil {
		return d.fsys.Open(f.Path)
	}
	return os.Open(d.onDisk(f.Path))
}

// Namer returns a function that gives the [File.Name] of each file in a list,
// from a compact copy that lets the files and their archives be collected.
func Namer(list []*File) func(i int) string {
	var paths strings.Builder
	var roots []string
	var firsts []int // of the files in each root
	ends := make([]int, len(list)+1)
	for i, f := range list {
		if root, _ := f.in.describe(); i == 0 || root != roots[len(roots)-1] {
			roots, firsts = append(roots, root), append(firsts, i)
		}
		paths.WriteString(f.Path)
		ends[i+1] = paths.Len()
	}
	joined := paths.String()
	return func(i int) string {
		after, _ := slices.BinarySearch(firsts, i+1)
		return filepath.Join(roots[after-1], filepath.FromSlash(joined[ends[i]:ends[i+1]]))
	}
}

// Place returns the path with the folder above it, as text in Unicode's
// composed form, since macOS spells accents in the other.
func (f *File) Place() string { return path.Join(f.Under, norm.NFC.String(asText(f.Path))) }

// asText reads the parts of a path that are not UTF-8 as Latin-1, which keeps
// different names different.
func asText(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	parts := strings.Split(name, "/")
	for i, part := range parts {
		if !utf8.ValidString(part) {
			parts[i], _ = charmap.ISO8859_1.NewDecoder().String(part) // it knows every byte
		}
	}
	return strings.Join(parts, "/")
}
