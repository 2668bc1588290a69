package recipe

import (
	"context"
	"errors"
	"slices"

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

	grain      grain
	features   embedding.Features
	pooling    embedding.Pooling
	projection embedding.Linear
	// known holds the embeddings of the samples that the projection learned from.
	known map[dataset.ID][]float32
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

// grain holds the settings that differ between things, whose outline tells their class, and textures.
type grain struct {
	fine bool
	// patchFloor and viewFloor bound how far faint detail is blown up: in whitening patches, and in the projection.
	patchFloor, viewFloor float64
	// samples is the most that the projection learns from. Features on a grid are many, and need more.
	samples int
}

var (
	things   = grain{patchFloor: 0.01, viewFloor: 0.02, samples: 6000}
	textures = grain{fine: true, patchFloor: 0.001, viewFloor: 0.001, samples: 3500}
	// A trained network already passes over what does not matter, so its features want little correction.
	trained = grain{viewFloor: 0.1, samples: 6000}
)

// LearnSpace learns an embedding from a bounded sample of the pool.
func LearnSpace(ctx context.Context, pool *dataset.Set, opts SpaceOptions) (s *Space, err error) {
	if pool.Len() < 2 {
		return nil, errors.New("an embedding takes at least two samples")
	}
	s, pool = &Space{grain: things}, shuffled(pool, opts.Seed)
	if opts.From != nil {
		s.grain = trained
	}
	t, err := s.survey(ctx, pool, opts)
	if err == nil && opts.From == nil && len(pool.Shape) == 3 && s.pooling.Down {
		// Where the place of a thing does not matter, texture does.
		s.grain = textures
		t, err = s.survey(ctx, pool, opts)
	}
	if err != nil {
		return nil, err
	}
	opts.progress(Progress{Stage: "check"})
	for _, c := range changesFor(pool, s.grain.fine) {
		strength, reason, err := t.chooseChange(ctx, c, s.pooling)
		if err != nil {
			return nil, err
		}
		if s.Choices = append(s.Choices, reason); strength > 0 {
			s.Changes = combine(s.Changes, c.Augment, strength)
		}
	}
	opts.progress(Progress{Stage: "project"})
	if err := s.project(ctx, t, pool); err != nil {
		return nil, err
	}
	return s, nil
}

// survey makes the features, and chooses how to pool them. A fine network keeps the coarse one's choice.
func (s *Space) survey(ctx context.Context, pool *dataset.Set, opts SpaceOptions) (t trial, err error) {
	if opts.From != nil {
		s.features, err = embedding.Of(opts.From.Clone())
	} else {
		err = s.compete(ctx, pool, opts)
	}
	if s.Model = s.features.Model; err == nil {
		t, err = newTrial(ctx, s.features, pool, opts)
	}
	if err != nil || s.grain.fine {
		return t, err
	}
	var reason string
	if s.pooling, reason, err = t.choosePooling(); reason != "" {
		s.Choices = append(s.Choices, reason)
	}
	return t, err
}

// project ends the model in the embedding. The samples start with the trial's.
func (s *Space) project(ctx context.Context, t trial, samples *dataset.Set) error {
	// These samples will be linked anyway, while their views are extra work.
	sample, pool := head(samples, affordable(s.Model, linkedProducts, 500, s.grain.samples)), s.features.Pool(s.pooling)
	most := affordable(s.Model, 2e11, 256, s.grain.samples)
	rest := sample.Filter(func(i int) bool { return i >= t.maps.Rows })
	plain, views := pool(t.maps), embedding.Matrix{}
	more, err := t.solver().Run(ctx, s.Model, s.features.Value, rest, pool)
	plain.Rows, plain.Data = plain.Rows+more.Rows, append(plain.Data, more.Data...)
	// Fixed features cannot learn to see through a large move, but they can through a strong tint.
	change := combine(dataset.Augment{}, s.Changes, 0.5)
	if change.Erase, change.Tint = 0, 2*s.Changes.Tint; err == nil && change != (dataset.Augment{}) {
		// Few samples are seen several times over.
		times := min(max(most/2/sample.Len(), 1), 8)
		repeated := sample.Subset(slices.Repeat(linalg.Indices(min(sample.Len(), most)), times))
		views, err = t.solver().Run(ctx, s.Model, s.features.Value, repeated.Changed(change, t.Seed), pool)
	}
	if err == nil {
		s.projection, err = t.solver().Project(plain.Clone(), views, s.grain.viewFloor, t.Seed)
	}
	if err != nil {
		return err
	}
	s.features.Install(s.pooling, s.projection)
	embedded := t.solver().Apply(s.projection, plain)
	embedded.Normalize()
	s.known = map[dataset.ID][]float32{}
	for i := range embedded.Rows {
		s.known[sample.ID(i)] = embedded.Row(i)
	}
	delete(s.known, 0) // samples that are not identified
	return nil
}

// Embed returns a row for each sample.
func (s *Space) Embed(ctx context.Context, set *dataset.Set, env Env) (embedding.Matrix, error) {
	fresh, err := env.solver().Run(ctx, s.Model, s.Model.Output,
		set.Filter(func(i int) bool { return s.known[set.ID(i)] == nil }), nil)
	all := linalg.New(set.Len(), fresh.Cols)
	for i := 0; i < all.Rows && err == nil; i++ {
		row := s.known[set.ID(i)]
		if row == nil {
			row, fresh = fresh.Row(0), fresh.Slice(1, fresh.Rows)
		}
		copy(all.Row(i), row)
	}
	return all, err
}

// affordable returns how many samples a model can run for so many multiplications, within bounds.
func affordable(m *graph.Model, products float64, fewest, most int) int {
	each, _ := builder.Products(m) // it has run, or soon will fail to
	return min(max(int(products/each), fewest), most)
}

// compete builds the wide network, and fills its layers.
func (s *Space) compete(ctx context.Context, pool *dataset.Set, opts SpaceOptions) error {
	before, shape, err := frontEnd(pool)
	if err == nil {
		s.features, err = embedding.Wide(before, shape, s.grain.fine, buildOptions(pool, []string{"", " "}, opts.Seed))
	}
	if err != nil {
		return err
	}
	m := s.features.Model
	s.Layers = nil
	for i, layer := range m.Layers() {
		competition := opts.competing(s.grain.rectified(wta.Options{Rule: opts.Rule}, i))
		reports, err := wta.PretrainLayers(ctx, m, []graph.Layer{layer}, pool, competition)
		if err != nil {
			return err
		}
		s.Layers = append(s.Layers, reports...)
	}
	return nil
}

// rectified suits a competition to the layer, at some depth, of a wide network that uses both signs of its filters.
func (g grain) rectified(opts wta.Options, depth int) wta.Options {
	if whitened, ok := opts.Rule.(wta.Whitened); ok || opts.Rule == nil {
		opts.Rule = wta.Whitened{BothSigns: true, Passes: 4, Drawn: whitened.Drawn}
	}
	if opts.KeepBrightness, opts.Floor = true, g.patchFloor; depth > 0 {
		opts.Floor = 1
	}
	return opts
}

func (e Env) solver() embedding.Env { return embedding.Env{Threads: e.Threads, Group: e.Group} }

// shuffled returns a set in a seeded order, so that its start is a fair sample.
func shuffled(set *dataset.Set, seed uint64) *dataset.Set {
	return set.Subset(dataset.NewOrder(set.Len(), seed^0x5a3<<40).Batch(0, set.Len()))
}

func head(set *dataset.Set, n int) *dataset.Set { return set.Subset(linalg.Indices(min(n, set.Len()))) }
