package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/wtaonnx/wtaonnx/internal/atomicfile"
)

// abandonedAfter is the time without a write after which a temporary file is
// taken for the remains of a killed process.
const abandonedAfter = time.Hour

// Key identifies an entry.
type Key [sha256.Size]byte

// KeyOf returns the key of whatever the values determine.
func KeyOf(values ...any) Key { return sha256.Sum256(fmt.Appendf(nil, "%#v", values)) }

// entryName matches entries and their temporary files: nothing else is removed.
var entryName = regexp.MustCompile(`^(?:` + atomicfile.PartPrefix + `)?[0-9a-f]{64}\.bin(\w*)$`)

// Cache is one process's use of a cache folder. It is not for concurrent use.
type Cache struct {
	dir   string
	limit int64
	used  map[string]bool // entries in use, which are not removed
	taken int64           // their bytes
	stale []fs.FileInfo   // the other entries, oldest first
	total int64
}

// Open creates the folder if need be. Its entries may total limit bytes.
func Open(dir string, limit int64) (*Cache, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	c := &Cache{dir: dir, limit: limit, used: map[string]bool{}}
	for _, entry := range entries {
		match := entryName.FindStringSubmatch(entry.Name())
		info, err := entry.Info()
		switch {
		case match == nil || err != nil:
		case match[1] == "":
			c.stale, c.total = append(c.stale, info), c.total+info.Size()
		case time.Since(info.ModTime()) > abandonedAfter:
			os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	slices.SortFunc(c.stale, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	return c, nil
}

// Room returns how many more bytes can be in use at once.
func (c *Cache) Room() int64 { return c.limit - c.taken }

// ErrFull returns the error for data that does not fit.
func (c *Cache) ErrFull() error {
	return fmt.Errorf("the data is larger than the cache's limit of %s; raise WTAONNX_CACHE_LIMIT",
		humanize.IBytes(uint64(c.limit)))
}

func (c *Cache) path(key Key) string { return filepath.Join(c.dir, hex.EncodeToString(key[:])+".bin") }

// Get opens an entry and returns its size. The file is nil if there is none.
func (c *Cache) Get(key Key) (*os.File, int64) {
	file, err := os.Open(c.path(key))
	if err != nil {
		return nil, 0
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, 0
	}
	if !c.used[info.Name()] {
		c.used[info.Name()], c.taken = true, c.taken+info.Size()
		_ = os.Chtimes(file.Name(), time.Time{}, time.Now()) // fails on a read-only cache, which still serves
	}
	return file, info.Size()
}

// Put stores an entry and opens it.
func (c *Cache) Put(key Key, content io.Reader) (*os.File, int64, error) {
	source := &meter{Reader: content, cache: c}
	if err := atomicfile.Copy(c.path(key), source); err != nil {
		c.total -= source.count
		if source.err != nil {
			return nil, 0, source.err
		}
		return nil, 0, fmt.Errorf("writing to the cache, which WTAONNX_CACHE can move: %w", err)
	}
	file, size := c.Get(key)
	if file == nil {
		return nil, 0, fmt.Errorf("%s was removed while in use", c.path(key))
	}
	return file, size, nil
}

// meter makes room in the cache for the bytes that pass through it.
type meter struct {
	io.Reader
	cache *Cache
	count int64
	err   error
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	c := m.cache
	m.count, c.total = m.count+int64(n), c.total+int64(n)
	if m.count > c.Room() {
		err = c.ErrFull()
	}
	for ; c.total > c.limit && len(c.stale) > 0; c.stale = c.stale[1:] {
		if oldest := c.stale[0]; !c.used[oldest.Name()] && os.Remove(filepath.Join(c.dir, oldest.Name())) == nil {
			c.total -= oldest.Size()
		}
	}
	if !errors.Is(err, io.EOF) {
		m.err = err
	}
	return n, err
}
