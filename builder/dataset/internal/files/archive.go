package files

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"compress/bzip2"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
)

var compressions = []struct {
	extension, magic string
	open             func(io.Reader) (io.Reader, error)
}{
	{".gz", "\x1f\x8b", func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }},
	{".xz", "\xfd7zXZ\x00", func(r io.Reader) (io.Reader, error) { return xz.NewReader(r, 0) }},
	{".bz2", "BZh", func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }},
	// Without concurrency it starts no goroutine, and needs no closing.
	{".zst", "\x28\xb5\x2f\xfd",
		func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) }},
}

// Bare returns the file's own name in lower case, without the extension of a
// compression.
func (f *File) Bare() string {
	name := strings.ToLower(path.Base(f.Path))
	for _, compression := range compressions {
		name = strings.TrimSuffix(name, compression.extension)
	}
	return name
}

// IsArchive reports whether the file is named as a tar or zip archive.
func (f *File) IsArchive() bool {
	return slices.Contains([]string{".tar", ".tgz", ".txz", ".tbz2", ".zip"}, path.Ext(f.Bare()))
}

// Content returns the file's content, decompressed if its first bytes call for it.
func (r *Reader) Content(ctx context.Context, f *File) (*io.SectionReader, error) {
	content, err := f.Open()
	if err != nil {
		return nil, err
	}
	r.opened = append(r.opened, content)
	stream := bufio.NewReader(interruptible{ctx, content})
	head, _ := stream.Peek(16) // a failure returns with the next read
	for _, compression := range compressions {
		if bytes.HasPrefix(head, []byte(compression.magic)) {
			return r.Unpack(f, func() (io.Reader, error) { return compression.open(stream) })
		}
	}
	if direct, ok := content.(io.ReaderAt); ok {
		return io.NewSectionReader(direct, 0, f.Size), nil
	}
	return r.Unpack(f, func() (io.Reader, error) { return stream, nil })
}

// Members lists a tar or zip archive, which may be compressed.
func (r *Reader) Members(ctx context.Context, f *File) ([]*File, error) {
	content, err := r.Content(ctx, f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name(), err)
	}
	return ListArchive(ctx, f, content)
}

// ListArchive lists an uncompressed archive that is f's content, or was made from it.
func ListArchive(ctx context.Context, f *File, content *io.SectionReader) ([]*File, error) {
	a := &archive{name: f.Name(), version: fmt.Sprintln(f.Version()), content: content}
	list := a.listTar
	if head, _ := io.ReadAll(io.NewSectionReader(content, 0, 4)); string(head) == "PK\x03\x04" || f.Ext() == ".zip" ||
		f.Ext() == ".npz" {
		list = a.listZip
	}
	members, err := list(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: the archive cannot be read: %w", f.Name(), err)
	}
	members = slices.DeleteFunc(members, func(member *File) bool {
		return slices.ContainsFunc(strings.Split(member.Path, "/"), isClutter)
	})
	// A file that was added again replaces its earlier self.
	slices.Reverse(members)
	sortByPath(members)
	return slices.CompactFunc(members, func(a, b *File) bool { return a.Path == b.Path }), nil
}

type archive struct {
	name, version string
	content       *io.SectionReader
	zipped        []*zip.File
}

func (a *archive) describe() (name, version string) { return a.name, a.version }

type section struct{ *io.SectionReader }

func (section) Close() error { return nil }

func (a *archive) open(f *File) (io.ReadCloser, error) {
	if a.zipped != nil {
		return a.zipped[f.mark].Open()
	}
	return section{io.NewSectionReader(a.content, f.mark, f.Size)}, nil
}

func memberPath(name string) string {
	return path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))[1:]
}

func (a *archive) listZip(context.Context) ([]*File, error) {
	index, err := zip.NewReader(a.content, a.content.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // paths are only names here
		return nil, err
	}
	a.zipped = index.File
	decodeNames(index.File)
	var members []*File
	for i, member := range index.File {
		if member.Flags&1 != 0 {
			return nil, errors.New("it is encrypted")
		}
		if member.Mode().IsRegular() && !strings.HasSuffix(member.Name, `\`) {
			members = append(members, &File{Path: memberPath(member.Name),
				Size: max(int64(member.UncompressedSize64), 0), in: a, mark: int64(i)})
		}
	}
	return members, nil
}

// maxClassFile bounds the size of a WebDataset .cls file.
const maxClassFile = 1 << 10

func (a *archive) listTar(ctx context.Context) ([]*File, error) {
	var members []*File
	classes, links := map[string]string{}, map[*File]string{}
	position := &window{content: a.content}
	for reader := tar.NewReader(position); ctx.Err() == nil; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			for _, member := range members {
				member.Class = classes[SampleKey(member.Path)]
			}
			return resolveLinks(members, links), nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return nil, err
		}
		member := &File{Path: memberPath(header.Name), Size: header.Size, in: a, mark: position.offset}
		switch {
		case header.Typeflag == tar.TypeLink:
			links[member] = memberPath(header.Linkname)
		case header.Typeflag == tar.TypeSymlink:
			links[member] = memberPath(path.Join(path.Dir(member.Path), header.Linkname))
		case header.Typeflag == tar.TypeGNUSparse || header.PAXRecords["GNU.sparse.major"] != "":
			return nil, fmt.Errorf("%s is stored as a sparse file; unpack the archive first", header.Name)
		case header.Typeflag != tar.TypeReg:
			continue
		case member.Ext() == ".cls" && member.Size <= maxClassFile:
			class, err := io.ReadAll(reader)
			if err != nil {
				return nil, err
			}
			classes[SampleKey(member.Path)] = strings.TrimSpace(string(class))
			continue
		}
		members = append(members, member)
	}
	return nil, ctx.Err()
}

// SampleKey returns what the files of one WebDataset sample share: the path up
// to the first dot of the name.
func SampleKey(name string) string {
	dir, base := path.Split(name)
	stem, _, _ := strings.Cut(base, ".")
	return name[:len(dir)+len(stem)]
}

// resolveLinks points links at their targets' data. One without a target is
// left as an empty file, which is reported if it is read.
func resolveLinks(members []*File, links map[*File]string) []*File {
	if len(links) == 0 {
		return members
	}
	byPath := make(map[string]*File, len(members))
	for _, member := range members {
		if _, isLink := links[member]; !isLink {
			byPath[member.Path] = member
		}
	}
	for link, name := range links {
		link.Size = 0
		if target := byPath[name]; target != nil {
			link.Size, link.mark = target.Size, target.mark
		}
	}
	return members
}

// window buffers the small reads between a tar archive's headers, skips large
// members without reading them, and knows its offset.
type window struct {
	content       *io.SectionReader
	offset, start int64
	buffer        [16 << 10]byte
	filled        int
}

func (w *window) Read(p []byte) (int, error) {
	if w.offset < w.start || w.offset >= w.start+int64(w.filled) {
		var err error
		w.start = w.offset
		if w.filled, err = w.content.ReadAt(w.buffer[:], w.offset); w.filled == 0 {
			return 0, err
		}
	}
	n := copy(p, w.buffer[w.offset-w.start:w.filled])
	w.offset += int64(n)
	return n, nil
}

// Seek moves from the current offset, which is all that archive/tar asks.
func (w *window) Seek(distance int64, whence int) (int64, error) {
	if whence != io.SeekCurrent {
		return 0, errors.ErrUnsupported
	}
	w.offset += distance
	return w.offset, nil
}
