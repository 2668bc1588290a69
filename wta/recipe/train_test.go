package recipe

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/wta/internal/fixture"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestOnlyTheDrawnLabelsCount(t *testing.T) {
	opts := Options{Labels: 60, Arch: "conv8k3,maxpool2,bn,relu", Steps: new(80), Batch: 8,
		SelfTraining: new(8), Mix: new(20), Validation: new(0.25)}
	var models []string
	for _, scramble := range []bool{false, true} {
		d := must(Divide(t.Context(), &dataset.Data{Train: fixture.Strokes(300, 1, fixture.InTurn),
			Test: fixture.Strokes(9, 2, fixture.InTurn)}, opts))
		r := must(Prepare(t.Context(), d, opts))
		if r.Train.Len()+r.Val.Len() != 60 || r.Val.Len() == 0 || slices.Max(r.Pool.ClassCounts()) > 0 {
			t.Fatalf("%d labels train, %d validate, and the pool has %v", r.Train.Len(), r.Val.Len(),
				r.Pool.ClassCounts())
		}
		if labels := rand.New(rand.NewPCG(5, 5)).Perm(r.Pool.Len()); scramble {
			for i := range labels {
				labels[i] %= 3
			}
			r.Pool = must(dataset.New(r.Pool, r.Pool.Shape, labels, r.Pool.Classes).Identify(t.Context(), 1))
		}
		models = append(models, string(must(export.Marshal(must(r.Run(t.Context())), export.Options{}))))
	}
	if models[0] != models[1] {
		t.Error("labels outside those drawn changed the model")
	}
}

func TestEarlierWeightsWinOnlyIfClearlyBetter(t *testing.T) {
	for last, wantStep := range map[float64]int{0.3: 20, 0.11: 0, 0.05: 0} {
		r := &Runner{Val: fixture.Strokes(300, 1, fixture.InTurn),
			State: &State{Last: &graph.Model{}}}
		for i, balancedError := range []float64{0.5, 0.1, 0.2, last} {
			r.consider(&graph.Model{Opset: 10 * (i + 1)}, 10*(i+1), i == 3, balancedError)
		}
		if r.Model().Opset != wantStep {
			t.Errorf("ending at an error of %v, it keeps step %d, want %d (0 is the last)", last, r.Model().Opset,
				wantStep)
		}
	}
}
