package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/picture"
)

// Open reads the data at path, which is one of:
//
//   - a folder of images or sounds, in class folders or with a table of labels or neither;
//   - such a table, which stands for the folder of the files that it names;
//   - a table that holds the samples, as pixels or as files within Parquet, or a folder of such;
//   - a folder of IDX, NumPy or CIFAR files, or one such file;
//   - a tar or zip archive of any such folder;
//   - WebDataset shards: their folder, or a pattern such as shard-{000..099}.tar;
//   - mnist, fashion-mnist or cifar10, downloaded once if no file has that name.
func Open(ctx context.Context, path string, opts Options) (*Data, error) {
	return run(ctx, opts, func(l *loader) (*Data, error) {
		list, err := l.list(path)
		if err != nil {
			return nil, err
		}
		return l.read(path, list)
	})
}

// OpenFS is [Open] for a folder in any file system. The cache cannot tell when
// such files change, so it is used only for data larger than memory.
func OpenFS(ctx context.Context, fsys fs.FS, opts Options) (*Data, error) {
	return run(ctx, opts, func(l *loader) (*Data, error) {
		l.store.transient = true
		listing, err := files.ListFS(ctx, fsys)
		if err != nil {
			return nil, err
		}
		return l.read("the file system", listing.Files)
	})
}

// loader is the state of one call that reads data.
type loader struct {
	ctx   context.Context
	opts  Options
	store *store
	files files.Reader
	notes []string
	// table is the table of labels that the user named, if any.
	table *files.File
	// lenient counts a file that the system refuses as damaged, which must not be cached.
	lenient bool
}

func run(ctx context.Context, opts Options, read func(*loader) (*Data, error)) (*Data, error) {
	if err := opts.resolve(); err != nil {
		return nil, err
	}
	l := &loader{ctx: ctx, opts: opts}
	l.store = &store{opts: opts, free: opts.Memory, note: l.note}
	l.files.Unpack = l.store.unpack
	defer l.store.closeUnpacked()
	defer l.files.Close()
	if opts.Table != "" {
		named, err := files.Stat(opts.Table)
		if err != nil {
			return nil, err
		}
		l.table = named[0]
	}
	data, err := read(l)
	if err != nil {
		(&Data{files: l.store.blocks}).Close()
		return nil, err
	}
	data.Notes, data.files = l.notes, l.store.blocks
	return data, nil
}

func (l *loader) note(format string, args ...any) {
	l.notes = append(l.notes, fmt.Sprintf(format, args...))
}

// list returns the files that a path stands for.
func (l *loader) list(path string) ([]*files.File, error) {
	info, err := os.Stat(path)
	if source, known := published[strings.ToLower(path)]; known && errors.Is(err, fs.ErrNotExist) {
		paths, err := l.download(strings.ToLower(path), source)
		if err != nil {
			return nil, err
		}
		return files.Stat(paths...)
	}
	if err != nil {
		return listPattern(path, err)
	}
	if info.IsDir() {
		return l.listFolder(path)
	}
	named, err := files.Stat(path)
	if err != nil || !isTable(named[0]) && !isText(named[0]) && named[0].Ext() != ".xls" {
		return named, err
	}
	l.table = cmp.Or(l.table, named[0])
	return l.listAround(named[0])
}

func (l *loader) listFolder(dir string) ([]*files.File, error) {
	listing, err := files.List(l.ctx, dir)
	if err != nil {
		return nil, err
	}
	if len(listing.Broken) > 0 {
		l.note("skipped %s: %s", count(len(listing.Broken), "broken link"), some(listing.Broken))
	}
	return listing.Files, nil
}

// listPattern lists the files that match a pattern, or else returns notFound.
func listPattern(pattern string, notFound error) ([]*files.File, error) {
	names := files.Expand(pattern)
	if names == nil && errors.Is(notFound, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w; the names that need no file are %s", pattern, fs.ErrNotExist, publishedNames())
	}
	if names == nil {
		return nil, notFound
	}
	return files.Stat(names...)
}

// read turns a listing into sets.
func (l *loader) read(name string, list []*files.File) (*Data, error) {
	found := l.sortFiles(list)
	if len(found.archives) > 0 && len(found.arrays) == 0 && found.mediaAreStray(found.archives) {
		members, err := l.members(found.archives)
		if err != nil {
			return nil, err
		}
		tables, names := found.tables, found.classLists
		l.noteIgnored(found.media, "image", " beside the archives")
		found = l.sortFiles(members)
		found.tables, found.classLists = append(found.tables, tables...), append(found.classLists, names...)
	}
	if l.table != nil {
		found.tables = []*files.File{l.table}
	}
	c, err := l.catalogue(name, found)
	if err == nil && c.listed.names == nil {
		c.listed, err = readClassList(found.classLists)
	}
	if err != nil {
		return nil, err
	}
	return l.assemble(name, c)
}

// catalogue lists the samples, of the kind that the files mainly hold.
func (l *loader) catalogue(name string, found foundFiles) (*catalogue, error) {
	if len(found.arrays) > 0 && found.mediaAreStray(found.arrays) {
		l.noteIgnored(found.media, "image", " beside the arrays")
		return l.catalogueArrays(found)
	}
	if found.mediaAreStray(found.tables) {
		embedded, err := l.embedded(found.tables)
		if err != nil {
			return nil, err
		}
		if embedded != nil {
			l.noteIgnored(found.media, "image", " beside the tables")
			found.media = l.sortFiles(embedded).media
		} else if c, err := l.catalogueRows(found.tables); c != nil || err != nil && found.media == nil {
			l.noteIgnored(found.media, "image", " beside the tables")
			return c, err
		}
	}
	if len(found.media) > 0 {
		l.noteIgnored(slices.Concat(found.arrays, found.archives, found.others), "file", " of other kinds")
		if !l.opts.FirstDecoders {
			found.media = l.withoutMasks(found.media)
		}
		return l.catalogueFiles(found.media, found, l.samplesOf(found.media))
	}
	if rest := slices.Concat(found.others, slices.DeleteFunc(found.tables, isText)); len(rest) > 0 {
		return nil, fmt.Errorf("%s has no images, sounds or arrays that can be read, only %s; %s", name,
			some(fileNames(rest)), readable)
	}
	return nil, fmt.Errorf("%s has no images, sounds or arrays; %s", name, readable)
}

const readable = "the formats are " + picture.Formats + ", WAV, FLAC, MP3, IDX, NumPy and binary CIFAR"

// members lists archives as one folder. A split in an archive's name or folder
// applies to all its members.
func (l *loader) members(archives []*files.File) ([]*files.File, error) {
	var all []*files.File
	for _, archive := range archives {
		members, err := l.files.Members(l.ctx, archive)
		if err != nil {
			return nil, err
		}
		if members, err = l.oneImageEach(archive, members); err != nil {
			return nil, err
		}
		if split := splitInPath(archive.Path); split != noSplit && len(archives) > 1 {
			for _, member := range members {
				member.Under = split.String()
			}
		}
		all = append(all, members...)
	}
	return all, nil
}

func (l *loader) noteIgnored(list []*files.File, noun, detail string) {
	if len(list) > 0 {
		l.note("ignored %s%s: %s", count(len(list), noun), detail, some(fileNames(list)))
	}
}
