package recipe

import (
	"context"
	"math"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/wta/embedding"
)

// challenge cross-validates a small plain network against the solved model. Wide
// features drown fine differences of size or shade, and then their checks say nothing.
func (f *Findings) challenge(ctx context.Context, w *Work) error {
	const goodEnough, mostTried = 0.03, 400
	if e, _ := f.Evaluation(w.Train); e.Error <= goodEnough {
		return nil
	}
	w.progress(Progress{Stage: "try a plain network"})
	labelled, solved := f.fewTried(w.Train, mostTried)
	plain, err := crossValidateSmall(ctx, labelled, dataset.Augment{}, w)
	if err != nil || solved.Worse(plain, nil) < 1.5 {
		return err
	}
	f.note("the wide network: left out; a plain one has %.0f%% error against its %.0f%%", 100*plain.Error(),
		100*solved.Error())
	changed, err := crossValidateSmall(ctx, labelled, combine(dataset.Augment{}, f.Changes, labelledShare), w)
	if err != nil {
		return err
	}
	f.Overtaken, f.Guessable, f.Advice = true, false, nil
	f.Tried, f.Probabilities = evenly(f.Tried, mostTried), plain.Probabilities
	if plain.Worse(changed, nil) < 1 {
		f.Changes = dataset.Augment{}
		f.note("all augmentation: left out; it takes that to %.0f%%", 100*changed.Error())
	}
	return nil
}

func crossValidateSmall(ctx context.Context, labelled *dataset.Set, change dataset.Augment, w *Work) (embedding.Scores,
	error) {
	const parts = 3
	fold, outputs := folds(labelled, nil, w.Seed), linalg.New(labelled.Len(), len(labelled.Classes))
	_, shape, err := frontEnd(labelled)
	layers := knownArch(compactArch(shape, 16, 0)).Layers
	for part := 0; part < parts && err == nil; part++ {
		out := func(i int) bool { return max(fold[i], 0)%parts == part }
		m, err := build(layers, 0, labelled, labelled.Classes, w.Seed)
		if err == nil {
			err = train.Fit(ctx, m, labelled.Filter(func(i int) bool { return !out(i) }),
				train.Options{Steps: 200, Batch: 32, Rate: 0.005, WeightDecay: 0.05, Augment: change, Seed: w.Seed,
					Threads: w.Threads})
		}
		var logits embedding.Matrix
		if err == nil {
			logits, err = w.solver().Run(ctx, m, m.Output, labelled, nil)
		}
		if err != nil {
			return embedding.Scores{}, err
		}
		for i := range logits.Rows {
			if out(i) {
				copy(outputs.Row(i), logits.Row(i))
			}
		}
	}
	return embedding.Score(outputs, labelsOf(labelled)), err
}

// fewTried returns at most n of the cross-validated samples, and how the solved model did on them.
func (f *Findings) fewTried(labelled *dataset.Set, n int) (*dataset.Set, embedding.Scores) {
	labelled = labelled.Subset(evenly(f.Tried, n))
	logits := linalg.New(labelled.Len(), len(labelled.Classes))
	for i, row := range evenly(f.Probabilities, n) {
		for class, p := range row {
			logits.Row(i)[class] = float32(math.Log(float64(p) + 1e-20))
		}
	}
	return labelled, embedding.Score(logits, labelsOf(labelled))
}

// evenly returns at most n items, from all along a list.
func evenly[T any](list []T, n int) []T {
	few := make([]T, min(n, len(list)))
	for i := range few {
		few[i] = list[i*len(list)/len(few)]
	}
	return few
}
