package recipe

import (
	"context"
	"math"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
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
	// Explained is the share of an output's variance over the samples that is kept, as a mean over the outputs.
	Explained float64 `json:"explained"`
}

// close reports whether the model still does its job, be that to classify or to measure.
func (l *Likeness) close() bool { return *l.Agreement >= 0.9 && l.Explained >= 0.8 }

// explained compares the columns of two matrices with a row for each sample. It passes over constant ones.
func explained(now, before []float32, samples int) float64 {
	width := len(before) / samples
	var moments linalg.Moments
	moments.Add(linalg.Matrix{Rows: samples, Cols: width, Data: before})
	var total, varying float64
	for column := range width {
		var squares float64
		for i := column; i < len(before); i += width {
			squares += math.Pow(float64(now[i])-float64(before[i]), 2)
		}
		if _, variance := moments.Of(column); variance > 0 {
			total, varying = total+max(1-squares/float64(samples)/variance, 0), varying+1
		}
	}
	return total / max(varying, 1)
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
	l := &Likeness{Compared: samples.Len(), Change: math.Sqrt(difference / max(size, 1e-30)),
		Explained: explained(now, before, samples.Len())}
	if classes, err := builder.Classes(m); err == nil {
		same, given := 0.0, map[int]bool{}
		for i := 0; i < len(now); i += classes {
			class := linalg.ArgMax(before[i : i+classes])
			if given[class] = true; linalg.ArgMax(now[i:i+classes]) == class {
				same++
			}
		}
		l.Agreement, l.OneClass = new(same/float64(samples.Len())), len(given) == 1
	}
	return l, nil
}
