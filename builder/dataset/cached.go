package dataset

import (
	"bytes"
	"io"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/cache"
)

// Cached returns what work returned for the same key before, from the cache that opts
// describe, or else calls it. A cache that cannot be used is no error: note is told.
func Cached(opts Options, key string, note func(format string, args ...any), work func() ([]byte, error)) ([]byte,
	error) {
	if err := opts.resolve(); err != nil {
		return nil, err
	}
	s, entry := &store{opts: opts, note: note}, cache.KeyOf("cached", key)
	disk, _ := s.cache(false, 0)
	if disk == nil {
		return work()
	}
	if file, _ := disk.Get(entry); file != nil {
		defer file.Close()
		return io.ReadAll(file)
	}
	content, err := work()
	if err != nil {
		return nil, err
	}
	if file, _, err := disk.Put(entry, bytes.NewReader(content)); err != nil {
		s.giveUp(err)
	} else {
		file.Close()
	}
	return content, nil
}
