package builder_test

import (
	"bytes"
	"errors"
	"image"
	"image/jpeg"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestClassifyPreparesAsTrainingDoes(t *testing.T) {
	picture := image.NewNRGBA(image.Rect(0, 0, 45, 31))
	must(rand.NewChaCha8([32]byte{}).Read(picture.Pix))
	var lossless, lossy bytes.Buffer
	must(0, errors.Join(png.Encode(&lossless, picture), jpeg.Encode(&lossy, picture, nil)))
	var callers sync.WaitGroup
	for _, channels := range []int{1, 3} {
		m := must(builder.Build(must(builder.Parse("conv4,relu")),
			builder.Options{Shape: []int{channels, 24, 20}, Classes: []string{"a", "b"}}))
		m.Input.Crop = channels == 1
		network := must(builder.Compile(m, builder.RunOptions{Threads: 2}))
		for file, tolerance := range map[*bytes.Buffer]float64{&lossless: 1e-6, &lossy: 0.01} {
			path := filepath.Join(t.TempDir(), "picture")
			must(0, os.WriteFile(path, file.Bytes(), 0o644))
			data := must(dataset.ReadFiles(t.Context(), []string{path},
				dataset.Options{Shape: m.Input.Shape, Crop: m.Input.Crop}))
			want := must(network.ClassifyAll(t.Context(), data.Unlabeled))[0]
			for range 4 {
				callers.Go(func() {
					decoded, _, _ := image.Decode(bytes.NewReader(file.Bytes()))
					got := must(network.Classify(t.Context(), decoded))
					if math.Abs(float64(got.Probabilities["b"]-want.Probabilities["b"])) > tolerance ||
						got.Probabilities[got.Class] < 0.5 {
						t.Errorf("got %v, want %v", got, want)
					}
				})
			}
		}
	}
	callers.Wait()
}
