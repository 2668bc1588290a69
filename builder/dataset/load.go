package dataset

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/cache"
	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

// cacheVersion must change whenever the same file would give other samples.
const cacheVersion = 2

// blockBytes is the mean size of a block, where memory allows.
const blockBytes = 8 << 20

// samples reads the samples of a catalogue, which are numbered as its entries.
type samples interface {
	// prepare settles the format for the rows that will be read. Only the
	// training rows may decide the size.
	prepare(rows, training []int) (format, error)
	// read encodes ascending rows end to end in dst.
	read(rows []int, dst []byte) (findings, error)
	// appendVersion appends bytes that change whenever the sample would.
	appendVersion(version []byte, row int) []byte
	// worthCaching reports whether reading is much slower than copying.
	worthCaching(rows []int) bool
	// namer returns what names a row, and holds on to no more than that takes.
	namer() func(row int) string
}

// findings are what reading found, by the samples' positions.
type findings struct {
	// Damage gives the causes for the samples that could not be read.
	Damage map[int]string
	// Remarks say what was left out of the others, or made up.
	Remarks map[int][]string
}

// readEach reads n files in parallel, in runs of so many.
func (l *loader) readEach(n, run int, read func(i int) (remarks []string, err error)) (findings, error) {
	var mutex sync.Mutex
	found := findings{map[int]string{}, map[int][]string{}}
	return found, files.ForEach(l.ctx, n, run, func(i int) error {
		remarks, err := read(i)
		// A file that the system cannot read now may be sound, so that is not recorded as damage.
		if _, system := errors.AsType[*fs.PathError](err); system && !l.lenient || l.ctx.Err() != nil {
			return err
		}
		mutex.Lock()
		defer mutex.Unlock()
		if err != nil {
			found.Damage[i] = err.Error()
		} else if len(remarks) > 0 {
			found.Remarks[i] = remarks
		}
		return nil
	})
}

func appendFileVersion(version []byte, f *files.File) []byte {
	holder, path, size, mark := f.Version()
	version = append(append(append(append(version, holder...), 0), path...), 0)
	return binary.AppendVarint(binary.AppendVarint(version, size), mark)
}

// load reads rows block by block, and hands each sample to add. It returns the
// damaged files with the causes, and fails if more than tolerated are.
func (l *loader) load(from samples, f format, rows []int, tolerated int, add func(row int, s sample)) (damaged []Unread,
	err error) {
	stride := f.sampleBytes()
	total := int64(len(rows)) * int64(stride)
	inMemory := l.store.reserve(total)
	var disk *cache.Cache
	if !inMemory || from.worthCaching(rows) {
		if disk, err = l.store.cache(!inMemory, total); err != nil {
			return nil, fmt.Errorf("%s of samples exceed the memory budget, and cannot be cached: %w",
				humanize.IBytes(uint64(total)), err)
		}
	}
	name, done := from.namer(), 0
	mean := int(max(min(blockBytes, l.opts.Memory/8)/int64(stride), 1))
	var scratch []byte
	remarked := map[string][]string{}
	for l.opts.Progress("read", 0, len(rows)); done < len(rows); l.opts.Progress("read", done, len(rows)) {
		n, key := nextBlock(from, fmt.Sprint(f, l.opts.Crop), rows[done:], mean)
		b := &block{format: f, stride: stride, rows: rows[done:][:n], name: name}
		var buffer []byte
		if inMemory {
			buffer = make([]byte, n*stride)
		} else {
			scratch = pixels.Sized(scratch, n*stride)
			buffer = scratch
		}
		found, err := l.fill(b, from, disk, key, buffer, inMemory)
		if err != nil {
			return nil, err
		}
		for i, row := range b.rows {
			for _, remark := range found.Remarks[i] {
				remarked[remark] = append(remarked[remark], name(row))
			}
			if cause, bad := found.Damage[i]; bad {
				damaged = append(damaged, Unread{name(row), cause, done + i - len(damaged)})
			} else {
				add(row, sample{source: b, index: int32(i), label: NoLabel})
			}
		}
		if done += n; len(damaged) > tolerated {
			return nil, fmt.Errorf("%d of the first %s cannot be read: %s", len(damaged), count(done, "image"),
				some(damaged))
		}
	}
	for _, remark := range slices.Sorted(maps.Keys(remarked)) {
		l.note("in %s, %s: %s", count(len(remarked[remark]), "image"), remark, some(remarked[remark]))
	}
	return damaged, nil
}

// nextBlock returns the length and the key of the block that starts the rows.
// It ends where a sample's own hash says so, not at a fixed count, so that
// adding or removing a file leaves the other blocks as they were.
func nextBlock(from samples, preparation string, rows []int, mean int) (n int, key cache.Key) {
	digest := sha256.New()
	fmt.Fprintln(digest, cacheVersion, preparation)
	var version []byte
	for n < min(len(rows), 4*mean) {
		version = from.appendVersion(version[:0], rows[n])
		digest.Write(version)
		if n++; int(crc32.ChecksumIEEE(version)>>1)%mean == 0 {
			break
		}
	}
	return n, cache.Key(digest.Sum(nil))
}

// fill gives a block its samples, from the cache if it can. An entry there is
// the samples and then, in JSON, the findings.
func (l *loader) fill(b *block, from samples, disk *cache.Cache, key cache.Key, buffer []byte,
	inMemory bool) (found findings, err error) {
	if err := l.ctx.Err(); err != nil {
		return found, err
	}
	if inMemory {
		b.data = buffer
	}
	var file *os.File
	if disk != nil {
		file, found = cachedBlock(disk, key, len(buffer), b.data)
	}
	if file == nil {
		if found, err = from.read(b.rows, buffer); err != nil || disk == nil {
			return found, err
		}
		trailer, _ := json.Marshal(found) // cannot fail for this type
		if file, _, err = disk.Put(key,
			io.MultiReader(bytes.NewReader(buffer), bytes.NewReader(trailer))); err != nil && inMemory {
			l.store.giveUp(err)
			return found, nil
		} else if err != nil {
			return found, err
		}
	}
	if inMemory {
		return found, file.Close()
	}
	b.file, l.store.blocks = file, append(l.store.blocks, file)
	return found, nil
}

// cachedBlock opens an entry with size bytes of samples, and copies them to
// data unless that is nil. The file is nil if there is no whole entry.
func cachedBlock(disk *cache.Cache, key cache.Key, size int, data []byte) (_ *os.File, found findings) {
	file, length := disk.Get(key)
	if file == nil {
		return nil, found
	}
	_, err := io.ReadFull(file, data)
	if err != nil || length <= int64(size) ||
		json.NewDecoder(io.NewSectionReader(file, int64(size), length)).Decode(&found) != nil {
		file.Close()
		return nil, findings{}
	}
	return file, found
}
