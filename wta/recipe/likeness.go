package recipe

import (
	"context"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
)

// Likeness is how closely a changed model follows the original.
type Likeness struct {
	// Compared is the number of samples, none of which was used for refitting.
	Compared int `json:"compared"`
	// Agreement is the share that get the same class. It is nil unless the model is a classifier.
	Agreement *float64 `json:"agreement,omitempty"`
	// OneClass is set where the original gives them all one class, so that agreeing says little.
	OneClass bool `json:"one_class,omitempty"`
	// Change is the size of the difference between the outputs over that of the original's.
	Change float64 `json:"output_change"`
}

func likeness(ctx context.Context, m, original *graph.Model, samples *dataset.Set, threads int) (*Likeness, error) {
	var outputs [2][]float32
	for i, model := range []*graph.Model{m, original} {
		network, err := builder.Compile(model, builder.RunOptions{Threads: threads})
		if err == nil {
			outputs[i], err = network.RunSet(ctx, samples)
		}
		if err != nil {
			return nil, err
		}
	}
	now, before := outputs[0], outputs[1]
	var difference, size float64
	for i, v := range before {
		difference, size = difference+math.Pow(float64(now[i])-float64(v), 2), size+math.Pow(float64(v), 2)
	}
	if !finiteSize(difference) {
		return nil, train.ErrNotFinite
	}
	l := &Likeness{Compared: samples.Len(), Change: math.Sqrt(difference / max(size, 1e-30))}
	if classes, err := builder.Classes(m); err == nil {
		winner := func(row []float32) int { return slices.Index(row, slices.Max(row)) }
		same, given := 0.0, map[int]bool{}
		for i := 0; i < len(now); i += classes {
			class := winner(before[i : i+classes])
			if given[class] = true; winner(now[i:i+classes]) == class {
				same++
			}
		}
		l.Agreement, l.OneClass = new(same/float64(samples.Len())), len(given) == 1
	}
	return l, nil
}
