package experiment

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta/internal/feed"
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

// restore measures what the new filters did to m's outputs and, if asked, undoes it.
func (o PretrainOptions) restore(ctx context.Context, m, original *graph.Model, pretrained []graph.Layer, pool *dataset.Set, r *Pretrained) (err error) {
	const mostCompared, mostValues = 1000, 1 << 23
	count := min(mostCompared, max(mostValues/pool.SampleSize(), 16), pool.Len())
	refit, err := o.refits(ctx, original, pool.Spread(min(count, 200)))
	if err != nil {
		return err
	} else if refit {
		count = min(count, max(pool.Len()/10, 1))
	}
	order := dataset.NewOrder(pool.Len(), o.Seed).Batch(0, pool.Len())
	compared, rest := pool.Subset(order[:count]), pool.Subset(order[count:])
	if r.Likeness, err = likeness(ctx, m, original, compared, o.Threads); err != nil || !refit {
		return err
	}
	start := time.Now()
	if err := o.refit(ctx, m, original, pretrained, rest); err != nil {
		return err
	}
	r.BeforeRefit, r.FinetuneSeconds = r.Likeness, time.Since(start).Seconds()
	r.Likeness, err = likeness(ctx, m, original, compared, o.Threads)
	return err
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

// refit trains the layers above the new filters towards the original's probabilities.
func (o PretrainOptions) refit(ctx context.Context, m, original *graph.Model, pretrained []graph.Layer, samples *dataset.Set) error {
	targets, err := probabilities(ctx, original, samples, o.Threads)
	if err != nil {
		return err
	}
	// The layers below stay too, as the filters were learned from their output.
	var frozen []string
	below := m.Ancestors(pretrained[0].Output())
	for _, l := range m.Layers() {
		if slices.Contains(below, l.Node) || slices.ContainsFunc(pretrained, func(p graph.Layer) bool { return p.Node == l.Node }) {
			frozen = append(frozen, only(m, l))
		}
	}
	const passes, batchValues = 10, 1 << 21
	batch := cmp.Or(o.Batch, min(max(batchValues/samples.SampleSize(), 8), 64))
	// The bound is on arithmetic, not time, so that the result repeats.
	const mostProducts = 4e12
	products, err := builder.Products(m)
	if err != nil {
		return err
	}
	steps := max(min(passes*samples.Len()/batch, int(mostProducts/products)/batch), 300)
	progress := o.Observer.finetuning("refit")
	return train.Fit(ctx, m, samples, train.Options{
		Steps: cmp.Or(o.Steps, steps), Batch: batch, Rate: o.Rate,
		Frozen: strings.Join(frozen, ","), Targets: targets, Seed: o.Seed, Threads: o.Threads, Group: o.Group, Hooks: []train.Hook{progress}})
}

// refits decides whether the original has predictions that can and should be kept.
func (o PretrainOptions) refits(ctx context.Context, original *graph.Model, samples *dataset.Set) (bool, error) {
	if o.KeepPredictions && samples.Len() < 2 {
		return false, errors.New("one sample is too few to keep the predictions with")
	}
	_, err := builder.Classes(original)
	if o.Bare || err != nil || samples.Len() < 2 || builder.Examine(original).TrainingObstacles() != nil {
		return false, nil
	}
	if o.KeepPredictions || feed.Trained(original) {
		return true, nil
	}
	// An untrained network gives all samples much the same answer.
	rows, err := train.Probabilities(ctx, original, samples, builder.RunOptions{Threads: o.Threads})
	sure := map[int]int{}
	for _, row := range rows {
		if best := slices.Max(row); best > 0.9 {
			sure[slices.Index(row, best)]++
		}
	}
	counts := slices.Sorted(maps.Values(sure))
	return len(counts) > 1 && 20*counts[len(counts)-2] >= len(rows), err
}
