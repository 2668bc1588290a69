package recipe

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta"
	"github.com/wtaonnx/wtaonnx/wta/internal/feed"
	"github.com/wtaonnx/wtaonnx/wta/internal/memory"
)

// Transplant gives layers of someone's model new filters, and refits the later
// layers of a trained classifier to the outputs that it had.
type Transplant struct {
	Competition wta.Options
	// Always refits a classifier even if it looks untrained, and Never refits none.
	Always, Never bool
	// Steps, Batch and Rate are for refitting. By default they follow from the samples.
	Steps, Batch int
	Rate         float64
	Env
}

// Transplanted is the outcome of a [Transplant].
type Transplanted struct {
	Layers []wta.Report `json:"layers"`
	// Likeness is nil where the whole model cannot be run here, for the reason in Obstacle.
	*Likeness
	Obstacle string `json:"obstacle,omitempty"`
	// BeforeRefit is the likeness that the new filters alone left, where there was a refit.
	BeforeRefit *Likeness `json:"before_refit,omitempty"`
	// NeedsFinetuning is set, here and in the model, unless it does what the original did.
	NeedsFinetuning bool `json:"needs_finetuning"`

	PretrainSeconds float64 `json:"pretrain_seconds"`
	FinetuneSeconds float64 `json:"finetune_seconds"`
}

// Run changes the given layers of m.
func (t Transplant) Run(ctx context.Context, m *graph.Model, layers []graph.Layer, pool *dataset.Set) (r Transplanted,
	err error) {
	original, start, opts := m.Clone(), time.Now(), t.competing(t.Competition)
	opts.KeepGraph = true
	if r.Layers, err = wta.PretrainLayers(ctx, m, layers, pool, opts); err != nil {
		return r, err
	}
	r.PretrainSeconds = time.Since(start).Seconds()
	if _, err := builder.Describe(m, m.Output); err != nil {
		r.Obstacle = err.Error()
	} else if err := t.restore(ctx, m, original, layers, pool, &r); err != nil {
		return r, err
	}
	const enough = 0.9
	if r.NeedsFinetuning = r.BeforeRefit == nil || *r.Agreement < enough; r.NeedsFinetuning {
		err = m.SetMetadata(memory.NeedsFinetuning, true)
	}
	return r, err
}

// restore measures what the new filters did to m's outputs and, where it should, undoes it.
func (t Transplant) restore(ctx context.Context, m, original *graph.Model, layers []graph.Layer, pool *dataset.Set,
	r *Transplanted) error {
	const mostCompared, mostValues = 1000, 1 << 23
	count := min(mostCompared, max(mostValues/pool.SampleSize(), 16), pool.Len())
	refits, err := t.refits(ctx, original, pool.Spread(min(count, 200)))
	if err != nil {
		return err
	} else if refits {
		count = min(count, max(pool.Len()/10, 1))
	}
	order := dataset.NewOrder(pool.Len(), t.Seed).Batch(0, pool.Len())
	compared, rest := pool.Subset(order[:count]), pool.Subset(order[count:])
	if r.Likeness, err = likeness(ctx, m, original, compared, t.Threads); err != nil || !refits {
		return err
	}
	start := time.Now()
	if err := t.refit(ctx, m, original, layers, rest); err != nil {
		return err
	}
	r.BeforeRefit, r.FinetuneSeconds = r.Likeness, time.Since(start).Seconds()
	r.Likeness, err = likeness(ctx, m, original, compared, t.Threads)
	return err
}

// refits decides whether the original has predictions that can and should be kept.
func (t Transplant) refits(ctx context.Context, original *graph.Model, samples *dataset.Set) (bool, error) {
	if t.Always && samples.Len() < 2 {
		return false, errors.New("one sample is too few to keep the predictions with")
	}
	_, err := builder.Classes(original)
	if t.Never || err != nil || samples.Len() < 2 || builder.Examine(original).TrainingObstacles() != nil {
		return false, nil
	}
	if t.Always || feed.Trained(original) {
		return true, nil
	}
	// An untrained network gives all samples much the same answer.
	predictions, err := train.Predict(ctx, original, samples, builder.RunOptions{Threads: t.Threads})
	sure := map[int]int{}
	for _, p := range predictions {
		if p.Probability > 0.9 {
			sure[p.Class]++
		}
	}
	counts := slices.Sorted(maps.Values(sure))
	return len(counts) > 1 && 20*counts[len(counts)-2] >= len(predictions), err
}

// refit trains the layers above the new filters towards the original's probabilities.
func (t Transplant) refit(ctx context.Context, m, original *graph.Model, pretrained []graph.Layer,
	samples *dataset.Set) error {
	targets, err := train.Probabilities(ctx, original, samples, builder.RunOptions{Threads: t.Threads})
	products, countErr := builder.Products(m)
	if err = cmp.Or(err, countErr); err != nil {
		return err
	}
	// The layers below stay too, as the filters were learned from their output.
	below := m.Ancestors(pretrained[0].Output())
	fixed := append(slices.DeleteFunc(m.Layers(), func(l graph.Layer) bool { return !slices.Contains(below, l.Node) }),
		pretrained...)
	// The bound is on arithmetic, not time, so that the result repeats.
	const passes, batchValues, mostProducts, fewestSteps = 10, 1 << 21, 4e12, 300
	batch := cmp.Or(t.Batch, min(max(batchValues/samples.SampleSize(), 8), 64))
	steps := max(min(passes*samples.Len(), int(mostProducts/products))/batch, fewestSteps)
	return train.Fit(ctx, m, samples, train.Options{Steps: cmp.Or(t.Steps, steps), Batch: batch, Rate: t.Rate,
		Fixed:   fixed,
		Targets: slices.Concat(targets...), Seed: t.Seed, Threads: t.Threads, Group: t.Group,
		Hooks: []train.Hook{t.reporting("refit")}})
}
