package dataset

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// ReadFiles reads files to predict on, in order and without labels, exactly as
// [Open] prepares training data for the same Shape, Signal and Rate. A folder stands
// for the images, sounds or arrays below it, and an array gives a sample for each row.
// All go to Unlabeled, but for the images that cannot be read, which go to Unread.
func ReadFiles(ctx context.Context, paths []string, opts Options) (*Data, error) {
	return run(ctx, opts, func(l *loader) (*Data, error) {
		l.store.transient, l.lenient = true, true
		list, err := l.listFiles(paths)
		if err != nil {
			return nil, err
		}
		data := &Data{Unlabeled: &Set{}}
		for len(list) > 0 {
			n := 1
			for n < len(list) && !holdsArrays(list[0]) && !holdsArrays(list[n]) {
				n++
			}
			if err := l.appendFiles(data, list[:n]); err != nil {
				return nil, err
			}
			list = list[n:]
		}
		return data, nil
	})
}

func holdsArrays(f *files.File) bool { return !isMedia(f) && isArray(f) }

func (l *loader) listFiles(paths []string) (list []*files.File, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			named, err := files.Stat(path)
			if err != nil {
				return nil, err
			}
			list = append(list, named...)
			continue
		}
		below, err := l.listFolder(path)
		if err != nil {
			return nil, err
		}
		found := l.sortFiles(below)
		sounds := l.areSounds(below)
		found.media = slices.DeleteFunc(below, func(f *files.File) bool {
			return (!isMedia(f) || isSheet(f) || isSound(f) != sounds) && !slices.Contains(unreadExtensions, f.Ext())
		})
		if len(found.media) == 0 {
			found.media = slices.DeleteFunc(found.arrays, func(f *files.File) bool {
				return readArrayName(f, nil).role >= labelsRole
			})
		}
		if len(found.media) == 0 {
			return nil, fmt.Errorf("%s has no images, sounds or arrays; %s", path, readable)
		}
		list = append(list, found.media...)
	}
	if len(list) == 0 {
		return nil, errors.New("no files to read")
	}
	return list, nil
}

// appendFiles adds some images, or the samples in one file of arrays, to a set.
func (l *loader) appendFiles(data *Data, list []*files.File) error {
	all, before := data.Unlabeled, data.Unlabeled.Len()
	from, n := l.samplesOf(list), len(list)
	if holdsArrays(list[0]) {
		defer l.files.Close()
		c, err := l.catalogueArrays(foundFiles{arrays: list})
		if err != nil {
			return err
		}
		from, n = c.samples, len(c.entries)
	}
	if n == 0 {
		return fmt.Errorf("%s has no samples", list[0].Name())
	}
	rows := linalg.Indices(n)
	format, err := from.prepare(rows, rows)
	if err != nil {
		return err
	}
	all.Shape, all.Signal, all.Rate = format.shape, all.Signal || format.signal, l.rate(format)
	l.opts.Shape, l.opts.Signal = all.Shape, all.Signal
	damaged, err := l.load(from, format, rows, n, func(_ int, s sample) { all.samples = append(all.samples, s) })
	for _, file := range damaged {
		file.After += before
		data.Unread = append(data.Unread, file)
	}
	return err
}
