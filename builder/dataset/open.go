package dataset

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Open reads the data at path.
func Open(ctx context.Context, path string, opts Options) (*Data, error) {
	return OpenFS(ctx, os.DirFS(path), opts)
}

// OpenFS reads the data in a file system.
func OpenFS(ctx context.Context, fsys fs.FS, opts Options) (*Data, error) {
	if names, _ := fs.Glob(fsys, "train-images*"); names != nil {
		train, err := idxSet(fsys, "train")
		test, testErr := idxSet(fsys, "t10k")
		return &Data{Train: train, Test: test}, errors.Join(err, testErr)
	}
	classes := opts.Classes
	train, err := folderSet(fsys, "train", &classes)
	test, testErr := folderSet(fsys, "test", &classes)
	if err == nil && train == nil {
		err = errors.New("found no training data")
	}
	return &Data{Train: train, Test: test}, errors.Join(err, testErr, ctx.Err())
}

func idxSet(fsys fs.FS, split string) (*Set, error) {
	var content [2][]byte
	for i, kind := range []string{"-images*", "-labels*"} {
		names, _ := fs.Glob(fsys, split+kind)
		if names == nil {
			return nil, nil
		}
		data, err := fs.ReadFile(fsys, names[0])
		if unpacked, gzipErr := gzip.NewReader(bytes.NewReader(data)); gzipErr == nil {
			data, err = io.ReadAll(unpacked)
		}
		if err != nil || len(data) < 16-8*i {
			return nil, fmt.Errorf("%s: not an IDX file", names[0])
		}
		content[i] = data
	}
	h, w := int(binary.BigEndian.Uint32(content[0][8:])), int(binary.BigEndian.Uint32(content[0][12:]))
	var labels []int
	var classes []string
	for _, label := range content[1][8:] {
		labels = append(labels, int(label))
		for len(classes) <= int(label) {
			classes = append(classes, strconv.Itoa(len(classes)))
		}
	}
	return New(&Bytes{content[0][16:], h * w}, []int{1, h, w}, labels, classes), nil
}

func folderSet(fsys fs.FS, split string, classes *[]string) (*Set, error) {
	names, _ := fs.Glob(fsys, split+"/*/*")
	var pixels []byte
	var labels []int
	var size image.Point
	for _, name := range names {
		data, _ := fs.ReadFile(fsys, name)
		img, _, err := image.Decode(bytes.NewReader(data))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		size = img.Bounds().Size()
		for i := range size.X * size.Y {
			r, g, b, _ := img.At(i%size.X, i/size.X).RGBA()
			pixels = append(pixels, byte(r>>8), byte(g>>8), byte(b>>8))
		}
		class := strings.TrimPrefix(path.Dir(name), split+"/")
		if !slices.Contains(*classes, class) {
			*classes = append(*classes, class)
		}
		labels = append(labels, slices.Index(*classes, class))
	}
	if labels == nil {
		return nil, nil
	}
	return New(&Bytes{pixels, 3 * size.X * size.Y}, []int{3, size.Y, size.X}, labels, *classes), nil
}
