package recipe

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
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
	if r.NeedsFinetuning = r.BeforeRefit == nil || !r.close(); r.NeedsFinetuning {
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
	} else { // nothing then depends on the figure
		count = min(count, affordable(m, 2e10, 16, mostCompared))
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
	classes, err := builder.Classes(original)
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
		if p.Probability > (1+1/float32(classes))/2 { // halfway from chance to certainty
			sure[p.Class]++
		}
	}
	counts := slices.Sorted(maps.Values(sure))
	return len(counts) > 1 && 20*counts[len(counts)-2] >= len(predictions), err
}

// refit trains the layers above the new filters towards the original's outputs. It matches their
// values, not their softmax, since a file does not say whether they are logits or measurements.
func (t Transplant) refit(ctx context.Context, m, original *graph.Model, pretrained []graph.Layer,
	samples *dataset.Set) error {
	products, err := builder.Products(m)
	if err != nil {
		return err
	}
	// The bounds are on arithmetic and memory, not time, so that the result repeats.
	const batchValues, mostProducts, fewestSteps, mostSteps, mostPasses = 1 << 21, 4e12, 300, 3000, 100
	batch := cmp.Or(t.Batch, min(max(batchValues/samples.SampleSize(), 8), 64))
	steps := cmp.Or(t.Steps, max(min(min(int(mostProducts/products), mostPasses*samples.Len())/batch, mostSteps),
		fewestSteps))
	teacher, err := builder.Compile(original, builder.RunOptions{Threads: t.Threads})
	if err != nil {
		return err
	}
	// The original has an answer for any view, so a few samples need not be learned by heart.
	const showings, mostTargets = 4, 1 << 26
	count := max(min(steps*batch/showings, mostTargets/teacher.OutputSize()), samples.Len())
	shown := dataset.New(views{samples, count, t.Seed}, samples.Shape, nil, nil)
	targets, err := teacher.RunSet(ctx, shown)
	if err != nil {
		return err
	}
	// The layers below stay too, as the filters were learned from their output.
	below := m.Ancestors(pretrained[0].Output())
	fixed := append(slices.DeleteFunc(m.Layers(), func(l graph.Layer) bool { return !slices.Contains(below, l.Node) }),
		pretrained...)
	return train.Minimise(ctx, m, train.WithLoss(&train.SoftTargets{Set: shown, Targets: targets, Size: batch},
		train.SquaredError),
		train.Options{Steps: steps, Rate: t.Rate, Fixed: fixed, Seed: t.Seed, Threads: t.Threads, Group: t.Group,
			Hooks: []train.Hook{t.reporting("refit")}})
}

// views is some samples, followed by shifted copies of them up to a count.
type views struct {
	*dataset.Set
	count int
	seed  uint64
}

func (v views) Len() int { return v.count }

func (v views) Name(i int) string { return v.Set.Name(i % v.Set.Len()) }

func (v views) Read(i int, dst []float32) error {
	err := v.Set.Read(i%v.Set.Len(), dst)
	if i >= v.Set.Len() {
		dst = dst[:v.SampleSize()]
		dataset.Augment{Shift: 0.08, Stretch: 0.1}.Apply(dst, slices.Clone(dst), v.Shape,
			rand.New(rand.NewPCG(v.seed, uint64(i))))
	}
	return err
}
