package experiment

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// recipeKey is the metadata in which a model says how it was trained.
const recipeKey = "wtaonnx.recipe"

// provenance is how a model was trained. It names no file and no time, so that
// the same training gives the same bytes anywhere.
type provenance struct {
	Recipe
	Seed   uint64 `json:"seed"`
	Labels int    `json:"labels"`
	// Limit and SplitSeed chose the samples that were read, and those held out.
	Limit     int    `json:"limit,omitempty"`
	SplitSeed uint64 `json:"split_seed,omitempty"`
	// HeldOut is the fingerprint of the test samples, if they were split off the
	// training samples. By it, [Evaluate] finds them again.
	HeldOut string `json:"held_out,omitempty"`
}

// provenanceOf is empty for other people's models.
func provenanceOf(m *graph.Model) (p provenance) {
	_ = json.Unmarshal([]byte(m.Metadata[recipeKey]), &p)
	return p
}

func setMetadata(m *graph.Model, key string, value any) error {
	text, err := json.Marshal(value)
	if m.Metadata == nil {
		m.Metadata = map[string]string{}
	}
	m.Metadata[key] = string(text)
	return err
}

// firstModel returns the model that a run starts with: the imported one,
// adapted to the data, or else a new one.
func (j *job) firstModel(ctx context.Context, imported *graph.Model) (m *graph.Model, err error) {
	if m = imported; m != nil {
		err = j.adapt(ctx, m)
	} else {
		m, err = j.build()
	}
	p := provenance{Recipe: j.Recipe, Seed: j.Settings.Seed, Labels: j.Train + j.Validation, Limit: j.Settings.Limit, SplitSeed: j.sets.splitSeed}
	if j.sets.heldOut {
		p.HeldOut = j.TestFingerprint
	}
	if err != nil {
		return nil, err
	}
	return m, setMetadata(m, recipeKey, p)
}

func (j *job) build() (*graph.Model, error) {
	layers, err := builder.Parse(j.Recipe.Arch)
	if err != nil {
		return nil, asUsage(err)
	}
	pool := j.sets.pool
	if pool.Signal {
		mean, deviation, err := channelStatistics(pool)
		if err != nil {
			return nil, err
		}
		layers = slices.Insert(layers, 0, builder.Layer(builder.Standardize{Mean: mean, Deviation: deviation}))
	}
	m, err := builder.Build(layers, builder.Options{Shape: pool.Shape, Signal: pool.Signal, Classes: j.Classes, Seed: j.Settings.Seed, Variance: j.Recipe.Variance})
	if err != nil {
		return nil, asUsage(err)
	}
	m.Input.Scale = 1 // stated, so that nobody has to guess it
	return m, nil
}
