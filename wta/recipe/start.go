package recipe

import (
	"cmp"
	"context"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/wta/internal/memory"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// recipeKey is the metadata in which a model says how it was trained.
const recipeKey = "wtaonnx.recipe"

// provenance names no file and no time, so that the same training gives the same bytes anywhere.
type provenance struct {
	Recipe
	Seed   uint64 `json:"seed"`
	Labels int    `json:"labels"`
}

// start returns the first model: an imported one adapted to the data, or else a new one.
func (r Recipe) start(ctx context.Context, d *dataset.Division, opts Options) (m *graph.Model, err error) {
	if opts.From != nil {
		m = opts.From.Clone()
		err = adapt(ctx, m, d.Train, opts.Env)
	} else {
		m, err = build(r.Arch.Layers, r.Variance, d.Pool, d.Train.Classes, opts.Seed)
	}
	if err != nil {
		return nil, err
	}
	delete(m.Metadata, memory.NeedsFinetuning)
	remembered, err := memory.Of(m)
	return m, cmp.Or(err, r.describe(m, Samples{Train: d.Train, Val: d.Val}, opts.Seed), remembered.With(d).Store(m))
}

func (r Recipe) describe(m *graph.Model, s Samples, seed uint64) error {
	return m.SetMetadata(recipeKey, provenance{r, seed, s.Train.Len() + s.Val.Len()})
}

// build returns a network for samples like the pool's.
func build(layers []builder.Layer, variance float64, pool *dataset.Set, classes []string, seed uint64) (*graph.Model,
	error) {
	before, _, err := frontEnd(pool)
	if err != nil {
		return nil, err
	}
	opts := buildOptions(pool, classes, seed)
	opts.Variance = variance
	m, err := builder.Build(append(before, layers...), opts)
	if err != nil {
		return nil, usage.Mark(err)
	}
	m.Input.Scale = 1 // stated, so that nobody has to guess it
	return m, nil
}

func buildOptions(pool *dataset.Set, classes []string, seed uint64) builder.Options {
	return builder.Options{Shape: pool.Shape, Signal: pool.Signal, Rate: pool.Rate, Classes: classes, Seed: seed}
}

// frontEnd returns the fixed layers that come before any that learn, and the shape that they leave.
func frontEnd(pool *dataset.Set) (layers []builder.Layer, shape []int, err error) {
	switch {
	case pool.Rate > 0:
		layers = []builder.Layer{builder.Spectrogram{}}
		m, err := builder.Build(append(layers, builder.Dense{}), buildOptions(pool, []string{"", " "}, 0))
		if err != nil {
			return nil, nil, err
		}
		picture := m.Producer(m.Head().Input(0)).Input(0)
		d, err := builder.Describe(m, picture)
		return layers, d.Shapes[picture][1:], err
	case pool.Signal:
		mean, deviation, err := pool.ChannelStatistics()
		return []builder.Layer{builder.Standardize{Mean: mean, Deviation: deviation}}, pool.Shape, err
	}
	return nil, pool.Shape, nil
}
