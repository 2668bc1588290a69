package dataset

import (
	"bytes"
	"io"
	"os"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/cache"
	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
)

// smallData is the size below which doing the work again beats caching it.
const smallData = 1 << 20

// store decides what lies in memory and what on disk.
type store struct {
	opts Options
	note func(format string, args ...any)
	free int64 // of the memory budget
	// transient is set where later runs will not want what this one made.
	transient bool

	disk     *cache.Cache
	gaveUp   bool
	blocks   []io.Closer // needed for as long as the data
	unpacked []io.Closer // needed while loading
}

// reserve takes bytes from the memory budget, if it has them.
func (s *store) reserve(bytes int64) bool {
	if bytes > s.free {
		return false
	}
	s.free -= bytes
	return true
}

// cache returns the cache if it has room for more bytes. Unless it is needed, a
// cache that cannot be used is no error: the result is nil.
func (s *store) cache(needed bool, bytes int64) (_ *cache.Cache, err error) {
	if !needed && (s.transient || s.gaveUp) {
		return nil, nil
	}
	if s.disk == nil {
		var dir string
		if dir, err = s.opts.cacheFolder("decoded"); err == nil {
			s.disk, err = cache.Open(dir, s.opts.CacheLimit)
		}
	}
	if err == nil && bytes > s.disk.Room() {
		err = s.disk.ErrFull()
	}
	if err == nil {
		return s.disk, nil
	}
	if needed {
		return nil, err
	}
	s.giveUp(err)
	return nil, nil
}

// giveUp tells the user, once, why the next run will have to decode again.
func (s *store) giveUp(cause error) {
	if !s.gaveUp {
		s.note("the data is not cached: %v", cause)
	}
	s.gaveUp = true
}

// unpack is a [files.Unpacker]. A stream stays in memory if it is small beside
// the budget, and is cached if it is not, or if unpacking it again would be slow.
func (s *store) unpack(f *files.File, open func() (io.Reader, error)) (*io.SectionReader, error) {
	key := cache.KeyOf(cacheVersion, appendFileVersion(nil, f))
	var disk *cache.Cache
	if f.Size >= smallData {
		disk, _ = s.cache(false, 0)
	}
	if disk != nil {
		if file, size := disk.Get(key); file != nil {
			return s.keepOpen(file, size), nil
		}
	}
	stream, err := open()
	if err != nil {
		return nil, err
	}
	head, err := io.ReadAll(io.LimitReader(stream, s.free/4+1))
	if err != nil {
		return nil, err
	}
	fits := int64(len(head)) <= s.free/4
	if !fits {
		if disk, err = s.cache(true, 0); err != nil {
			return nil, err
		}
	}
	if disk != nil {
		file, size, err := disk.Put(key, io.MultiReader(bytes.NewReader(head), stream))
		if err == nil {
			return s.keepOpen(file, size), nil
		}
		if !fits {
			return nil, err
		}
		s.giveUp(err)
	}
	s.free -= int64(len(head))
	return io.NewSectionReader(bytes.NewReader(head), 0, int64(len(head))), nil
}

func (s *store) keepOpen(file *os.File, size int64) *io.SectionReader {
	s.unpacked = append(s.unpacked, file)
	return io.NewSectionReader(file, 0, size)
}

func (s *store) closeUnpacked() {
	for _, file := range s.unpacked {
		file.Close()
	}
}
