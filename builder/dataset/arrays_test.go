package dataset

import (
	"bytes"
	"image"
	"math"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/fixture"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func TestIDX(t *testing.T) {
	images, labels := fixture.IDX([]byte{1, 0, 0, 0, 2, 0, 0, 0}, 2, 2, 2), fixture.IDX([]byte{10, 2}, 2)
	pair := func(images, labels []byte) fixture.Files {
		return fixture.Files{"train-images-idx3-ubyte": images, "train-labels-idx1-ubyte": labels}
	}
	const want = "[2 10] train: 1=10 2=2"
	runCases(t, []dataCase{
		{name: "plain", files: pair(images, labels), want: want},
		{name: "dotted", files: fixture.Files{"train-images.idx3-ubyte": images, "train-labels.idx1-ubyte": labels},
			want: want},
		{name: "unpacked by the browser", files: fixture.Files{"train-images-idx3-ubyte.gz": images,
			"train-labels-idx1-ubyte.gz": fixture.Gzip(labels)}, want: want},
		{name: "packed and unpacked",
			files: with(pair(images, labels), "train-images-idx3-ubyte.gz", string(fixture.Gzip(images))), want: want},
		{name: "test split", files: with(pair(images, labels), "t10k-images-idx3-ubyte", string(images),
			"t10k-labels-idx1-ubyte", string(labels)), want: want + " test: 1=10 2=2"},
		{name: "counts differ", files: pair(images, fixture.IDX([]byte{1, 2, 3}, 3)),
			fails: has("2 samples", "3 labels")},
		{name: "cut short", files: pair(images[:21], labels), fails: has("train-images", "needs 8 bytes", "has 5")},
		{name: "packed and cut short", files: pair(fixture.Gzip(images)[:20], labels),
			fails: has("train-images", "EOF")},
		{name: "lying header", files: pair(fixture.IDX(nil, 1<<31, 1<<31, 1<<31), labels),
			fails: has("needs 9903520314283042199192993792 bytes")},
		{name: "labels alone", files: fixture.Files{"train-labels-idx1-ubyte": labels},
			fails: has("no array holds their samples")},
	})
	data, err := OpenFS(t.Context(), fstest.MapFS{"s/train-images-idx3-ubyte.gz": {Data: fixture.Gzip(images)},
		"s/train-labels-idx1-ubyte.gz": {Data: fixture.Gzip(labels)}}, Options{})
	if err != nil || summary(t, data) != want {
		t.Errorf("from a file system: %v, %v", data, err)
	}
}

func TestCIFAR(t *testing.T) {
	record := func(label, red byte) []byte {
		return slices.Concat([]byte{label}, bytes.Repeat([]byte{red}, 1024), bytes.Repeat([]byte{51}, 1024),
			bytes.Repeat([]byte{255}, 1024))
	}
	batches := fixture.Files{"c/data_batch_1.bin": append(record(1, 1), record(0, 2)...),
		"c/data_batch_2.bin": record(1, 3), "c/test_batch.bin": record(0, 4),
		"c/batches.meta.txt": []byte("ship\nbird\n\n"), "c/readme.html": nil}
	const want = "[ship bird] train: 1=bird 2=ship 3=bird test: 4=ship"
	runCases(t, []dataCase{
		{name: "folder", files: batches, want: want},
		{name: "archive", files: fixture.Files{"c.tar.gz": fixture.Gzip(batches.Tar())}, path: "c.tar.gz", want: want},
		{name: "fine labels", files: fixture.Files{"train.bin": append([]byte{9}, record(70, 1)...)},
			want: "[70] train: 1=70"},
		{name: "cut short", files: fixture.Files{"test_batch.bin": record(0, 0)[1:]}, fails: has("3072 bytes", "3073")},
	})
	if got := values(t, mustOpen(t, batches.Write(t), Options{}).Test)[3:6]; !slices.Equal(got,
		[]float32{4.0 / 255, 0.2, 1}) {
		t.Errorf("a pixel is %v", got)
	}
}

func TestArraysFromNumPyAgree(t *testing.T) {
	dir := t.TempDir()
	testenv.Python(t, "data_fixtures.py", "arrays", dir)
	want := make([]float32, 6*5*7*3)
	for i := range want {
		want[i] = float32(7*i%256) / 255
	}
	ways, _ := filepath.Glob(filepath.Join(dir, "*"))
	if len(ways) == 0 {
		t.Fatal("no arrays were written")
	}
	for _, way := range ways {
		t.Run(filepath.Base(way), func(t *testing.T) {
			// The small budget makes blocks of a row or so.
			for _, memory := range []int64{0, 500} {
				data := mustOpen(t, way, Options{Memory: memory})
				wantParts(t, summary(t, data), "[0 1 2] train: 0=0 223=1 190=2 157=0 124=1 91=2")
				if got := data.Train; got.Signal || !slices.Equal(got.Shape, []int{3, 5, 7}) ||
					!slices.Equal(values(t, got), want) {
					t.Errorf("got shape %v, signal %v, values %v", got.Shape, got.Signal, values(t, got))
				}
			}
		})
	}
}

func TestArrayRoles(t *testing.T) {
	x := fixture.NPY("|u1", []byte{1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0}, 3, 2, 2)
	y := func(labels ...float32) []byte { return fixture.NPY("<f4", labels, len(labels)) }
	one := fixture.NPY("|u1", []byte{9, 0, 0, 0}, 2, 2)
	nan := float32(math.NaN())
	runCases(t, []dataCase{
		{name: "unlabelled", files: fixture.Files{"digits.npy": x}, path: "digits.npy", want: "[] unlabeled: 1 2 3"},
		{name: "partly labelled", files: fixture.Files{"X.npy": x, "y.npy": y(0, -1, 2)},
			want: "[0 2] train: 1=0 3=2 unlabeled: 2", notes: has("-1")},
		{name: "signs", files: fixture.Files{"x.npy": x, "y.npy": y(1, -1, 1)}, want: "[-1 1] train: 1=1 2=-1 3=1"},
		{name: "split folders", files: fixture.Files{"train/x.npy": x, "train/y.npy": y(0, 1, 0), "test/x.npy": x,
			"test/y.npy": y(1, 1, 1)}, want: "[0 1] train: 1=0 2=1 3=0 test: 1=1 2=1 3=1"},
		{name: "joined names", files: fixture.Files{"trainX.npy": x, "ytrain.npy": y(0, 1, 0), "Xtest.npy": x,
			"testy.npy": y(1, 1, 1)}, want: "[0 1] train: 1=0 2=1 3=0 test: 1=1 2=1 3=1"},
		{name: "numbered parts", files: fixture.Files{"x_0.npy": x, "y_0.npy": y(0, 0, 0), "x_1.npy": x,
			"y_1.npy": y(1, 1, 1)}, want: "[0 1] train: 1=0 2=0 3=0 1=1 2=1 3=1"},
		{name: "named classes", files: with(fixture.Files{"x.npy": x, "y.npy": y(0, 1, 0)}, "classes.txt",
			"up\r\ndown\r\n"), want: "[up down] train: 1=up 2=down 3=up"},
		{name: "numbers for a model's names", files: fixture.Files{"x.npy": x, "y.npy": y(0, 1, 0)},
			opts: Options{Classes: []string{"b", "a"}}, want: "[b a] train: 1=b 2=a 3=b", notes: has("label 0")},
		{name: "a file for each sample", files: fixture.Files{"a/0.npy": one, "b/0.npy": one},
			want: "[a b] train: 9=a 9=b", notes: has("one sample")},
		{name: "files of two shapes", files: fixture.Files{"a/0.npy": one, "b/0.npy": x}, fails: has("3×2×2", "2×2")},
		{name: "two data sets", files: fixture.Files{"cats_x.npy": x, "dogs_x.npy": x},
			fails: has("cannot tell", "cats_x", "dogs_x")},
		{name: "fractional labels", files: fixture.Files{"x.npy": x, "y.npy": y(0, 0.5, 1)},
			fails: has("y.npy", "label 1 is 0.5")},
		{name: "NaN label", files: fixture.Files{"x.npy": x, "y.npy": y(0, nan, 1)}, fails: has("y.npy", "NaN")},
		{name: "several classes a row", files: fixture.Files{"x.npy": x,
			"y.npy": fixture.NPY("|u1", []byte{1, 0, 1, 1, 0, 1}, 3, 2)}, fails: has("row 1 is not one-hot")},
		{name: "NaN", files: fixture.Files{"x.npy": fixture.NPY("<f4", []float32{0, 0, 0, nan}, 2, 2)},
			fails: has("x.npy#1", "NaN")},
		{name: "objects", files: fixture.Files{"x.npy": fixture.NPY("|O", []byte{0}, 1)}, fails: has("pickled")},
		{name: "ambiguous axes", files: fixture.Files{"x.npy": fixture.NPY("|u1", make([]byte, 72), 1, 3, 8, 3)},
			fails: has("NHWC or NCHW")},
		{name: "lying header", files: fixture.Files{"x.npy": fixture.NPY("<f8", []byte{0}, 1<<20, 1<<20)},
			fails: has("needs 8796093022208 bytes", "has 1")},
	})
}

func TestSignals(t *testing.T) {
	ramp := make([]float32, 2*2*10)
	for i := range ramp {
		ramp[i] = 1000*float32(i) - 80.5
	}
	for name, c := range map[string]struct {
		stored, want []int
		opts         Options
		second       int // which stored value comes second, channels last
	}{
		"mono":              {[]int{2, 20}, []int{1, 20}, Options{}, 1},
		"one recording":     {[]int{40}, []int{1, 40}, Options{}, 1},
		"channels first":    {[]int{2, 2, 10}, []int{2, 10}, Options{}, 10},
		"channels last":     {[]int{2, 10, 2}, []int{2, 10}, Options{}, 1},
		"spectrogram":       {[]int{2, 4, 5}, []int{1, 4, 5}, Options{}, 1},
		"stated layout":     {[]int{2, 4, 5}, []int{4, 5}, Options{Layout: "ncl"}, 5},
		"the model's shape": {[]int{2, 4, 5}, []int{4, 5}, Options{Shape: []int{4, 5}}, 5},
		"one for the model": {[]int{4, 10}, []int{4, 10}, Options{Shape: []int{4, 10}}, 10},
	} {
		path := filepath.Join(fixture.Files{"x.npy": fixture.NPY("<f4", ramp, c.stored...)}.Write(t), "x.npy")
		for _, set := range []*Set{mustOpen(t, path, c.opts).Unlabeled, mustReadFiles(t, c.opts, path)} {
			if got := values(t, set); !set.Signal || !slices.Equal(set.Shape, c.want) || got[0] != ramp[0] ||
				got[1] != ramp[c.second] || got[39] != ramp[39] {
				t.Errorf("%s: shape %v, signal %v, values %v", name, set.Shape, set.Signal, got)
			}
		}
	}
	dir := fixture.Files{"x.npy": fixture.NPY("|u1", []byte{200, 0, 0, 0}, 1, 2, 2)}.Write(t)
	if got := values(t, mustOpen(t, dir, Options{Signal: true}).Unlabeled)[0]; got != 200 {
		t.Errorf("a count of 200 became %v", got)
	}
	_, err := Open(t.Context(), dir, Options{Signal: true, Shape: []int{1, 4, 4}})
	wantError(t, err, "1×2×2", "1×4×4")
}

func TestArraysAreFittedAsImagesAre(t *testing.T) {
	pixels := []byte{0, 50, 100, 150, 200, 250}
	dir := fixture.Files{"x.npy": fixture.NPY("|u1", pixels, 1, 2, 3),
		"a.png": fixture.PNG(&image.Gray{Pix: pixels, Stride: 3, Rect: image.Rect(0, 0, 3, 2)})}.Write(t)
	both := values(t, mustReadFiles(t, Options{Shape: []int{3, 5, 4}}, filepath.Join(dir, "x.npy"),
		filepath.Join(dir, "a.png")))
	if !slices.Equal(both[:60], both[60:]) || both[59] != 250.0/255 {
		t.Errorf("the array gives %v, the image %v", both[:60], both[60:])
	}
}

func TestPublicData(t *testing.T) {
	mnist := mustOpen(t, testenv.Shared(t, "data", "mnist"), Options{})
	if got := mnist.Test.ClassCounts(); mnist.Train.Len() != 60000 || mnist.Train.Label(0) != 5 || got[0] != 980 ||
		got[9] != 1009 {
		t.Errorf("MNIST has %d training images, and %v test images", mnist.Train.Len(), got)
	}
	cifar := mustOpen(t, testenv.Shared(t, "data", "cifar10-jpeg.tar.xz"), Options{Limit: 500})
	if got := cifar.Test; got.Len() != 500 || len(got.Classes) != 10 || !slices.Equal(got.Shape, []int{3, 32, 32}) {
		t.Errorf("CIFAR-10 has %d test images of %v in %v", got.Len(), got.Shape, got.Classes)
	}
}
