package experiment

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/wta/internal/fixture"
)

func TestATrainedModelKnowsWhatItDoesNotKnow(t *testing.T) {
	const size = fixture.Side * fixture.Side
	blanks := make([]float32, 4*size)
	for i := range blanks {
		blanks[i] = 1 - 0.1*float32(i/size)
	}
	own := fixture.Strokes(300, 3, fixture.InTurn)
	samples := own.Join(dataset.New(&dataset.Floats{Values: blanks, Size: size}, own.Shape, nil, nil))
	// In the second network, export folds a gain into the layer whose input is judged.
	for _, arch := range []string{"", "conv8k3,relu,conv8k3,relu"} {
		s, path := usual(t), filepath.Join(t.TempDir(), "model.onnx")
		s.Arch = arch
		must(Train(t.Context(), s))
		must(Export(t.Context(), s.Run, path, export.Options{}, Observer{}))
		classify := func(path string) []builder.Classification {
			network := must(builder.Compile(must(readModel(path, Observer{})), builder.RunOptions{Threads: 1}))
			return must(network.ClassifyAll(t.Context(), samples))
		}
		refused, exported := 0, classify(path)
		for i, c := range classify(s.Run) {
			if math.Abs(float64(exported[i].Novelty/c.Novelty-1)) > 1e-3 || i >= own.Len() && !c.Unknown {
				t.Fatalf("%q: sample %d has novelty %g, and once exported %g", arch, i, c.Novelty, exported[i].Novelty)
			}
			if c.Unknown && i < own.Len() {
				refused++
			}
		}
		if refused > own.Len()/8 {
			t.Errorf("%q: %d of %d real samples are unknown", arch, refused, own.Len())
		}
	}
}
