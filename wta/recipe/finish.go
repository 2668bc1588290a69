package recipe

import (
	"cmp"
	"context"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/wta/embedding"
	"github.com/wtaonnx/wtaonnx/wta/internal/memory"
)

// widePrefix starts the names of the wide network's layers in a model that has both.
const widePrefix = "wide."

// finish is the stage that joins the solved classifier to the trained one, and calibrates the probabilities.
type finish struct{ recipe Recipe }

func (f finish) Run(ctx context.Context, m *graph.Model, w *Work) (*graph.Model, error) {
	w.progress(Progress{Stage: "calibrate"})
	m, err := f.calibrated(ctx, m, w)
	if err == nil {
		m, err = withPrototypes(ctx, m, w)
	}
	if err != nil || !f.recipe.CrossValidates() {
		return m, err
	}
	e, tried := w.Findings.Estimate(w.Train, f.recipe.Finetune.Steps > 0)
	remembered, err := memory.Of(m)
	if score := e.Score(tried); score.Samples > 0 {
		score.Classes, score.Confusion = nil, nil // they grow with the classes squared
		remembered.Estimate = &score
	}
	return m, cmp.Or(err, remembered.Store(m))
}

func (f finish) calibrated(ctx context.Context, m *graph.Model, w *Work) (*graph.Model, error) {
	joins := f.recipe.Join && !w.Findings.Overtaken
	if f.recipe.Finetune.Steps == 0 && joins {
		return w.Solved.Clone(), nil
	} else if f.recipe.Finetune.Steps == 0 {
		return m, nil
	}
	judge := f.byEstimate
	if w.Val.Len() > 0 {
		judge = f.byValidation
	}
	var solved *graph.Model
	if joins {
		solved = w.Solved
	}
	share, scale, err := judge(ctx, m, solved, w)
	if err != nil {
		return nil, err
	}
	m = m.Clone()
	if m.ScaleLogits((1 - share) * scale); share > 0 {
		solved = solved.Clone()
		solved.ScaleLogits(share * scale)
		m.Join(solved, widePrefix)
		w.note("the model: the trained network's logits, and the wide one's with a share of %.0f%%", 100*share)
	} else if joins {
		w.note("the model: the trained network alone, as the wide one adds nothing in validation")
	}
	return m, nil
}

// blender returns what gives the logits of some samples, with any share of the solved model's, which may be nil.
func blender(ctx context.Context, trained, solved *graph.Model, samples *dataset.Set,
	env Env) (func(share float32) embedding.Matrix, error) {
	own, err := env.solver().Run(ctx, trained, trained.Output, samples, nil)
	other := own
	if solved != nil && err == nil {
		other, err = env.solver().Run(ctx, solved, solved.Output, samples, nil)
	}
	return func(share float32) embedding.Matrix {
		both := own.Clone()
		kernel.Blend(both.Data, 1-share, own.Data, share, other.Data)
		return both
	}, err
}

// byValidation returns the solved model's share of the logits, and their scale, that suit the validation samples.
func (finish) byValidation(ctx context.Context, trained, solved *graph.Model, w *Work) (share, scale float32,
	err error) {
	val := w.Val.Spread(affordable(trained, 1e11, 200, 3000))
	blend, err := blender(ctx, trained, solved, val, w.Env)
	if err != nil {
		return 0, 0, err
	}
	alone := embedding.Score(blend(0), labelsOf(val))
	scale, clearest := alone.Scale, 0.5
	for _, tried := range []float32{usualShare / 2, usualShare, 2 * usualShare, largestShare} {
		if scores := embedding.Score(blend(tried), labelsOf(val)); alone.Worse(scores, nil) > clearest {
			share, scale, clearest = tried, scores.Scale, alone.Worse(scores, nil)
		}
	}
	return share, scale, nil
}

// The solved model's share of the logits: at least, where nothing tells, and at most.
const leastShare, usualShare, largestShare = 0.1, 1. / 3, 0.9

// byEstimate stands in where all labels were learned from. There are two estimates of the error: the trained
// network's own doubt, which is hopeful, and cross-validation of the solved model, which knows nothing of
// what training gained. The more the network doubts, the less it has gained, and the more the second counts.
func (f finish) byEstimate(ctx context.Context, trained, solved *graph.Model, w *Work) (share, scale float32,
	err error) {
	opts, count := finetune{recipe: f.recipe}.options(w), affordable(trained, 3e10, 100, 1000)
	taught, err := train.Evaluate(ctx, trained, w.Train.Spread(count/2), builder.RunOptions{Threads: w.Threads})
	if err != nil {
		return 0, 0, err
	}
	chance := 1 - 1/float64(len(w.Train.Classes))
	if taught.Error > chance/2 {
		w.note("the trained network gets %.0f%% of its own labelled samples wrong: it needs more steps or "+
			"less augmentation, or the labels contradict each other", 100*taught.Error)
	}
	var validated, atMost float64
	estimated := w.Findings != nil && w.Findings.Tried != nil
	if estimated {
		e, _ := w.Findings.Evaluation(w.Train)
		validated, atMost = e.Error, e.Interval[1]
	}
	limit := func(share float32) float32 {
		if solved == nil {
			return 0
		} else if estimated && taught.Error > validated {
			return largestShare // a network that fails on what it was taught has little to add
		}
		return share
	}
	if opts.SelfTraining.Batch == 0 {
		// No sample is unfamiliar. Smoothed labels leave a model that is always right too modest, by about this much.
		return limit(usualShare), float32((1 + 7*opts.Smoothing) * max(1-validated/chance, 0.1)), nil
	}
	blend, err := blender(ctx, trained, solved, head(w.guessable().Join(w.Pool.Spread(count)), count), w.Env)
	if err != nil {
		return 0, 0, err
	}
	const leastDoubt = 0.005
	expected := train.Doubt(embedding.Soften(blend(0), 1), opts.Smoothing)
	trust := opts.SelfTraining.TrustAt(expected) / mostTrust
	if share = limit(float32(leastShare + 2*usualShare*trust)); estimated {
		// Training gains on the solved model as far as it is free of the advice, and nothing at chance.
		after := func(solved float64) float64 { return solved * (1 - 0.9*(1-trust)*max(1-solved/chance, 0)) }
		// A few labels can cross-validate luckily: within their interval, the doubt says how much so.
		likely := max(after(validated), min(1.4*expected, after(min(atMost, chance))))
		expected += min(64*expected*expected, 1) * (likely - expected)
	}
	logits := blend(share)
	return share, embedding.FindScale(func(scale float32) bool {
		return train.Doubt(embedding.Soften(logits, scale), 0) < max(expected, leastDoubt)
	}), nil
}

func (finish) Estimate(context.Context, *graph.Model, *Work) (float64, error) { return 0, nil }
