package format1

import (
	"image"
	"image/jpeg"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/wta/internal/memory"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestTheSplitIsFoundAgainAfterFilesAreAdded(t *testing.T) {
	dir := t.TempDir()
	add := func(lo, hi int, when time.Time, opts dataset.Options) *dataset.Set {
		for i := lo; i < hi; i++ {
			path := filepath.Join(dir, strconv.Itoa(i%2), strconv.Itoa(i)+".jpg")
			must(0, os.MkdirAll(filepath.Dir(path), 0o755))
			file, picture := must(os.Create(path)), image.NewRGBA(image.Rect(0, 0, 8, 8))
			must(rand.NewChaCha8([32]byte{byte(i)}).Read(picture.Pix))
			must(0, jpeg.Encode(file, picture, nil))
			must(0, file.Close())
			must(0, os.Chtimes(path, when, when.Add(time.Duration(i)*time.Second)))
		}
		return must(must(dataset.Open(t.Context(), dir, opts)).Train.Identify(t.Context(), 1))
	}
	_, test := holdOut(add(0, 50, time.Now().Add(-48*time.Hour), dataset.Options{FirstDecoders: true}), 7)
	m := new(graph.Model)
	must(0, m.SetMetadata("wtaonnx.recipe",
		Split{Seed: 7, HeldOut: must(Fingerprint(t.Context(), test.WithoutLabels()))}))

	grown := add(50, 56, time.Now(), dataset.Options{})
	must(0, Remember(t.Context(), m, grown, dir, dataset.Options{}, func(note string) { t.Error(note) }))
	if unseen := must(memory.Of(m)).Labelled.Unknown(grown); unseen.Len() != 16 || namesakes(unseen, test).Len() != 10 {
		t.Errorf("%d samples count as unseen, want the 10 held out and the 6 new", unseen.Len())
	}
}
