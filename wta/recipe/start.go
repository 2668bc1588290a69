package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/wta/internal/feed"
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
	return m, cmp.Or(err, m.SetMetadata(recipeKey, provenance{r, opts.Seed, d.Train.Len() + d.Val.Len()}),
		remembered.With(d).Store(m))
}

// adapt gives an imported model the data's classes, with a new head if they are not its own.
func adapt(ctx context.Context, m *graph.Model, labelled *dataset.Set, env Env) error {
	classes := labelled.Classes
	if count, _ := builder.Classes(m); count == len(classes) {
		trial, err := feed.Settle(ctx, m, labelled, env.Threads)
		if err == nil {
			env.note("%s", trial.Note)
		}
		if !errors.Is(err, feed.ErrOtherClasses) {
			return err
		}
	}
	env.note("%s", feed.Describe(m.Input))
	env.note("the model's classes are not the data's, so it gets a new head for %d classes", len(classes))
	if err := m.ReplaceHead(classes, env.Seed); err != nil {
		return fmt.Errorf("the model to start from: %w", err)
	}
	if count, err := builder.Classes(m); err != nil || count != len(classes) {
		return fmt.Errorf("what follows the model's head, %v, does not work for %d classes", m.Head().Node,
			len(classes))
	}
	return nil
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
