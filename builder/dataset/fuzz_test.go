package dataset

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/fixture"
)

// checkConsistent asserts that data, if it opens, can be read in full.
func checkConsistent(t *testing.T, fsys fstest.MapFS) {
	data, err := OpenFS(t.Context(), fsys, Options{CacheLimit: 1, Memory: 1 << 22})
	if err != nil {
		return
	}
	total := 0
	for _, set := range []*Set{data.Train, data.Val, data.Test, data.Unlabeled} {
		for i := range set.Len() {
			if err := set.Read(i, make([]float32, set.SampleSize())); err != nil {
				t.Fatal(err)
			}
			if label := set.Label(i); label >= len(set.Classes) || (label == NoLabel) != (set == data.Unlabeled) {
				t.Fatalf("%s has the label %d of %v", set.Name(i), label, set.Classes)
			}
			total++
		}
	}
	if total == 0 {
		t.Fatal("opened data without samples")
	}
}

func FuzzArchive(f *testing.F) {
	shard := fixture.Files{"a.png": fixture.Grey(1, 1, 1), "a.cls": []byte("3")}
	folders := fixture.Files{"cat/a.png": fixture.Grey(1, 1, 1), "dog/b.png": fixture.Grey(2, 1, 2)}
	arrays := fixture.Files{"x.npy": fixture.NPY("<f4", []float32{1, 2, 3, 4}, 2, 2),
		"y.npy": fixture.NPY("|u1", []byte{0, 1, 1, 0}, 2, 2)}
	f.Add(shard.Tar(), uint8(0))
	f.Add(fixture.Gzip(folders.Tar()), uint8(0))
	f.Add(folders.Zip(), uint8(1))
	f.Add(arrays.Zip(), uint8(2))
	f.Add(arrays.Tar(), uint8(0))
	f.Add(arrays["x.npy"], uint8(3))
	f.Add(fixture.IDX(nil, 0), uint8(3))
	f.Add(fixture.NPY("<f4", []float32{}, 3, 0), uint8(3))
	f.Fuzz(func(t *testing.T, content []byte, kind uint8) {
		checkConsistent(t, fstest.MapFS{"data" + []string{".tar", ".zip", ".npz", ".npy"}[kind%4]: {Data: content}})
	})
}

func FuzzNames(f *testing.F) {
	f.Add("train/cat/a.png|train/dog/b.png|test/cat/c.png|unlabeled/d.png")
	f.Add("w/seg_train/seg_train/1/a.png|w/seg_test/1/b.png|labels.csv")
	f.Add("x_train.npy|y_train.npy|test/images-1.npy|test/labels-1.npy|classes.txt")
	f.Add("train-images-idx3-ubyte.gz|train-labels.idx1-ubyte")
	image := fixture.Grey(1, 1, 1)
	f.Fuzz(func(t *testing.T, names string) {
		fsys := fstest.MapFS{}
		for name := range strings.SplitSeq(names, "|") {
			content := fixture.IDX(make([]byte, 8), 2, 2, 2)
			switch {
			case !fs.ValidPath(name) || name == ".":
				return
			case strings.HasSuffix(name, "png"):
				content = image
			case strings.HasSuffix(name, "csv") || strings.HasSuffix(name, "txt"):
				content = []byte("a.png,1\nb,2\n")
			case strings.Contains(name, "label") || strings.HasPrefix(name, "y"):
				content = fixture.IDX([]byte{0, 1}, 2)
			}
			fsys[name] = &fstest.MapFile{Data: content}
		}
		checkConsistent(t, fsys)
	})
}
