package recipe

import (
	"context"
	"errors"
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/wta"
	"github.com/wtaonnx/wtaonnx/wta/embedding"
)

// Space is an embedding that was learned without labels.
type Space struct {
	// Model's output is the embedding, of unit length.
	Model *graph.Model
	// Changes are the random changes to a sample that were found harmless.
	Changes dataset.Augment
	// Choices says what was chosen and why, in a line each.
	Choices []string
	// Layers describes the layers that competed.
	Layers []wta.Report

	features   embedding.Features
	pooling    embedding.Pooling
	projection embedding.Linear
}

// SpaceOptions are the settings of [LearnSpace]. The zero value works.
type SpaceOptions struct {
	// From is a network whose features are used, in place of a wide one learned here.
	From *graph.Model
	// Rule fills the wide network: by default it is whitened competition.
	Rule wta.Rule
	// Labelled samples, which must be identified, can overrule what the unlabelled ones suggest.
	Labelled *dataset.Set
	Env
}

// LearnSpace learns an embedding from a bounded sample of the pool.
func LearnSpace(ctx context.Context, pool *dataset.Set, opts SpaceOptions) (s *Space, err error) {
	if pool.Len() < 2 {
		return nil, errors.New("an embedding takes at least two samples")
	}
	s, pool = &Space{}, shuffled(pool, opts.Seed)
	if opts.From != nil {
		s.features, err = embedding.Of(opts.From.Clone())
	} else {
		err = s.compete(ctx, pool, opts)
	}
	if err != nil {
		return nil, err
	}
	s.Model = s.features.Model
	sample := head(pool, s.affordable(3e11, 256, 3000))
	maps, err := s.maps(ctx, sample, opts.Env)
	if err != nil {
		return nil, err
	}
	if err := s.check(ctx, sample, maps, opts); err != nil {
		return nil, err
	}
	var views embedding.Matrix
	if s.Changes != (dataset.Augment{}) {
		opts.progress(Progress{Stage: "project"})
		change := s.Changes
		change.Erase, change.Shift = change.Erase*0, change.Shift*0.7
		views, err = opts.solver().Run(ctx, s.Model, s.features.Value, sample.Changed(change, opts.Seed),
			s.features.Pool(s.pooling))
	}
	if err == nil {
		s.projection, err = opts.solver().Project(s.features.Pool(s.pooling)(maps), views, opts.Seed)
	}
	if err != nil {
		return nil, err
	}
	s.features.Install(s.pooling, s.projection)
	return s, nil
}

// Embed returns a row for each sample.
func (s *Space) Embed(ctx context.Context, set *dataset.Set, env Env) (embedding.Matrix, error) {
	return env.solver().Run(ctx, s.Model, s.Model.Output, set, nil)
}

func (s *Space) maps(ctx context.Context, set *dataset.Set, env Env) (embedding.Matrix, error) {
	return env.solver().Run(ctx, s.Model, s.features.Value, set, nil)
}

// affordable returns how many samples can be run for so many multiplications, within bounds.
func (s *Space) affordable(products float64, fewest, most int) int {
	each, _ := builder.Products(s.Model) // it has run, or soon will fail to
	return min(max(int(products/each), fewest), most)
}

func (s *Space) note(format string, args ...any) {
	s.Choices = append(s.Choices, fmt.Sprintf(format, args...))
}

// compete builds the wide network, and fills its layers.
func (s *Space) compete(ctx context.Context, pool *dataset.Set, opts SpaceOptions) error {
	before, shape, err := frontEnd(pool)
	if err == nil {
		s.features, err = embedding.Wide(before, shape, buildOptions(pool, []string{"", " "}, opts.Seed))
	}
	if err != nil {
		return err
	}
	rule := opts.Rule
	if whitened, ok := rule.(wta.Whitened); ok || rule == nil {
		rule = wta.Whitened{BothSigns: true, Passes: 4, Drawn: whitened.Drawn}
	}
	m := s.features.Model
	for i, layer := range m.Layers() {
		competition := opts.competing(wta.Options{Rule: rule, KeepBrightness: true,
			Floor: []float64{0.001, 1}[i]})
		reports, err := wta.PretrainLayers(ctx, m, []graph.Layer{layer}, pool, competition)
		if err != nil {
			return err
		}
		s.Layers = append(s.Layers, reports...)
	}
	return nil
}

func (e Env) solver() embedding.Env { return embedding.Env{Threads: e.Threads, Group: e.Group} }

// shuffled returns a set in a seeded order, so that its start is a fair sample.
func shuffled(set *dataset.Set, seed uint64) *dataset.Set {
	return set.Subset(dataset.NewOrder(set.Len(), seed^0x5a3<<40).Batch(0, set.Len()))
}

func head(set *dataset.Set, n int) *dataset.Set { return set.Subset(linalg.Indices(min(n, set.Len()))) }
