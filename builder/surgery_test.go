package builder

import (
	"math/rand/v2"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func TestJoinedModelsAddTheirLogits(t *testing.T) {
	random, sample := rand.New(rand.NewPCG(1, 1)), make([]float32, graph.Size(digits.Shape))
	for i := range sample {
		sample[i] = random.Float32()
	}
	logits := func(m *graph.Model) []float32 {
		network, err := Compile(m, RunOptions{})
		if err != nil {
			t.Fatal(err)
		}
		values, err := network.Run(t.Context(), sample)
		if err != nil {
			t.Fatal(err)
		}
		return values
	}
	var models []*graph.Model
	want := make([]float32, len(digits.Classes))
	for i, arch := range []string{"conv4k5,relu,maxpool4", "conv6k3,relu,globalpool", "dense7,relu"} {
		m, err := fromText(arch, digits)
		if err != nil {
			t.Fatal(err)
		}
		m.Bias(*m.Head(), true)[i] = 1
		for class, logit := range logits(m) {
			want[class] += float32(i+2) * logit
		}
		m.ScaleLogits(float32(i + 2))
		models = append(models, m)
	}
	models[0].Join(models[1], "a.")
	models[0].Join(models[2], "b.")
	if err := testenv.Close(logits(models[0]), want, 1e-5); err != nil {
		t.Error(err)
	}
}
