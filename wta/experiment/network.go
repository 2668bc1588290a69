package experiment

import (
	"cmp"
	"context"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// recipeKey is the metadata in which a model says how it was trained.
const recipeKey = "wtaonnx.recipe"

// provenance is how a model was trained. It names no file and no time, so that
// the same training gives the same bytes anywhere.
type provenance struct {
	Recipe
	Seed   uint64 `json:"seed"`
	Labels int    `json:"labels"`
}

// firstModel returns the model that a run starts with: the imported one,
// adapted to the data, or else a new one.
func (j *job) firstModel(ctx context.Context, imported *graph.Model) (m *graph.Model, err error) {
	if m = imported; m != nil {
		err = j.adapt(ctx, m)
	} else {
		m, err = j.build()
	}
	p := provenance{Recipe: j.Recipe, Seed: j.Settings.Seed, Labels: j.Train + j.Validation}
	if err != nil {
		return nil, err
	}
	delete(m.Metadata, needsFinetuningKey)
	return m, cmp.Or(m.SetMetadata(recipeKey, p), j.sets.memory.Store(m, j.sets.division, j.sets.splitSeed))
}

func (j *job) build() (*graph.Model, error) {
	layers, err := builder.Parse(j.Recipe.Arch)
	if err != nil {
		return nil, usage.Mark(err)
	}
	pool := j.sets.pool
	if pool.Signal {
		mean, deviation, err := pool.ChannelStatistics()
		if err != nil {
			return nil, err
		}
		layers = slices.Insert(layers, 0, builder.Layer(builder.Standardize{Mean: mean, Deviation: deviation}))
	}
	m, err := builder.Build(layers, builder.Options{Shape: pool.Shape, Signal: pool.Signal, Classes: j.Classes, Seed: j.Settings.Seed, Variance: j.Recipe.Variance})
	if err != nil {
		return nil, usage.Mark(err)
	}
	m.Input.Scale = 1 // stated, so that nobody has to guess it
	return m, nil
}
