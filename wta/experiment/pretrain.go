package experiment

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/wta"
	"github.com/wtaonnx/wtaonnx/wta/internal/feed"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

// PretrainOptions are the settings of [Pretrain]. Only the data must be given.
type PretrainOptions struct {
	// Data is what [dataset.Open] takes. Its labels, if any, serve only to find
	// out what the model expects of its pixels.
	Data string
	// Rule, Layers, PretrainSteps and PretrainRate are those of [wta.Options].
	Rule, Layers  string
	PretrainSteps int
	PretrainRate  float64

	// By default a trained classifier's later layers are refitted to the original's
	// outputs. KeepPredictions does so for any classifier, and Bare for none.
	KeepPredictions, Bare bool
	// Steps, Batch and Rate are for that. By default they follow from the samples.
	Steps, Batch int
	Rate         float64
	// Force replaces a file that wtaonnx did not write.
	Force bool

	Seed uint64
	// Group is that of [Settings].
	Group cluster.Group
	ModelOptions
}

// pretrainKey is the metadata in which a file says how its filters were learned.
const pretrainKey = "wtaonnx.pretraining"

// Pretrained is the outcome of [Pretrain].
type Pretrained struct {
	File string `json:"file"`
	// Shape and Pixels are what the model was fed, in so many Samples.
	Shape   []int  `json:"shape"`
	Pixels  Pixels `json:"pixels"`
	Samples int    `json:"samples"`
	recipe.Transplanted
	Check export.Check `json:"check"`
}

// Pretrain writes to out a copy of the ONNX file in, with filters learned from
// unlabelled samples. Only the part of the graph before them has to run here.
func Pretrain(ctx context.Context, in, out string, opts PretrainOptions) (*Pretrained, error) {
	if !opts.Group.Leads() {
		ctx = context.WithoutCancel(ctx)
	}
	opts.Rule = cmp.Or(strings.ToLower(opts.Rule), "whitened")
	transplant, err := opts.transplant(in, out)
	if err != nil {
		return nil, err
	}
	m, err := opts.openModel(in)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(m.SideFiles, func(side string) bool { return sameFile(side, out) }) {
		return nil, usage.Errorf(
			"%s holds the original's weights, which are never changed: name another file for the result", out)
	}
	layers, err := opts.targets(m)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in, err)
	}
	var open closers
	defer open.close()
	pool, err := opts.samples(ctx, m, &open)
	if err == nil {
		err = checkRanks(opts.Group, dataset.Fingerprint(pool), m.Input, opts.Layers, opts.Seed, opts.Threads)
	}
	if err != nil {
		return nil, err
	}
	r := &Pretrained{File: out, Shape: m.Input.Shape, Pixels: feed.PixelsOf(m.Input), Samples: pool.Len()}
	if r.Transplanted, err = transplant.Run(ctx, m, layers, pool); err != nil {
		return nil, fmt.Errorf("%s: %w", in, err)
	}
	if !opts.Group.Leads() {
		return &Pretrained{}, nil
	}
	err = m.SetMetadata(pretrainKey, map[string]any{"rule": opts.Rule, "layers": cmp.Or(opts.Layers, "first"),
		"seed": opts.Seed, "samples": r.Samples, "keep_predictions": r.BeforeRefit != nil})
	if err == nil {
		r.Check, err = export.Save(ctx, out, m, export.Options{Force: opts.Force})
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// transplant checks the settings, and returns what they ask for.
func (o PretrainOptions) transplant(in, out string) (recipe.Transplant, error) {
	rule, err := wta.RuleNamed(o.Rule)
	switch {
	case err != nil:
		err = usage.Mark(err)
	case rule == wta.None{}:
		err = usage.Errorf("the rule none would leave the model as it is")
	case o.Data == "":
		err = usage.Errorf("no data is given to learn the filters from")
	case o.Bare && (o.KeepPredictions || o.Steps != 0 || o.Batch != 0 || o.Rate != 0):
		err = usage.Errorf("a bare replacement keeps no predictions, and takes no steps, batch or rate")
	case sameFile(in, out):
		err = usage.Errorf("%s is the original, which is never changed: name another file for the result", out)
	case o.Group.Leads():
		err = checkWritable(out, export.Options{Force: o.Force})
	}
	return recipe.Transplant{Competition: wta.Options{Rule: rule, Steps: o.PretrainSteps, Rate: o.PretrainRate},
		Always: o.KeepPredictions, Never: o.Bare, Steps: o.Steps, Batch: o.Batch, Rate: o.Rate,
		Env: o.Observer.env(o.Seed, o.Threads, o.Group)}, err
}

// targets returns the layers to pretrain, or all that stands in the way.
func (o PretrainOptions) targets(m *graph.Model) ([]graph.Layer, error) {
	layers, err := targetLayers(m, o.Layers)
	if err != nil {
		return nil, err
	}
	e := builder.Examine(m)
	if obstacles := pretrainingObstacles(e, layers); len(obstacles) > 0 {
		return nil, fmt.Errorf("it cannot be pretrained: %s", strings.Join(obstacles, "; "))
	}
	if obstacles := summarise(e.TrainingObstacles()); o.KeepPredictions && len(obstacles) > 0 {
		return nil, fmt.Errorf("its predictions cannot be kept, as it cannot be trained here: %s",
			strings.Join(obstacles, "; "))
	}
	return layers, nil
}

// samples reads only as many as are needed, and settles how they are fed to m.
func (o PretrainOptions) samples(ctx context.Context, m *graph.Model, open *closers) (*dataset.Set, error) {
	const fewest, most, values = 256, 20_000, 1 << 27
	reading := o.reading(m, o.Seed)
	reading.PoolOnly, reading.Limit = true, cmp.Or(o.Limit, min(max(values/graph.Size(m.Input.Shape), fewest), most))
	data, err := open.data(ctx, o.Data, nil, reading, o.Observer)
	if err != nil {
		return nil, err
	}
	note := feed.Describe(m.Input)
	if _, err := builder.Classes(m); err == nil && feed.Unstated(m) {
		// Labels that are missing, faulty or of other classes only leave the question open.
		reading.PoolOnly, reading.Limit = false, min(reading.Limit, feed.TrialSamples(m))
		if few, err := open.data(ctx, o.Data, nil, reading, Observer{}); err == nil && few.Train.CheckClasses() == nil {
			tried := *m
			if trial, err := feed.Settle(ctx, &tried, few.Train, o.Threads); err == nil {
				m.Input, note = tried.Input, trial.Note
			}
		}
	}
	o.Observer.say(note)
	return data.Pool().Identify(ctx, o.Threads)
}
