package experiment

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/wta"
	"github.com/wtaonnx/wtaonnx/wta/internal/feed"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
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
	// Force replaces a file that wtaonnx did not write.
	Force bool
	// Steps, Batch and Rate are for that. By default they follow from the samples.
	Steps, Batch int
	Rate         float64

	Seed uint64
	// Group is that of [Settings].
	Group cluster.Group
	ModelOptions
}

// Pretrained is the outcome of [Pretrain].
type Pretrained struct {
	File string `json:"file"`
	// Shape and Pixels are what the model was fed, in so many Samples.
	Shape   []int        `json:"shape"`
	Pixels  Pixels       `json:"pixels"`
	Samples int          `json:"samples"`
	Layers  []wta.Report `json:"layers"`
	// Likeness is nil where the whole model cannot be run here, for the reason in Obstacle.
	*Likeness
	Obstacle string `json:"obstacle,omitempty"`
	// BeforeRefit is the likeness that the new filters alone left, where there was a refit.
	BeforeRefit *Likeness `json:"before_refit,omitempty"`
	// NeedsFinetuning is set unless the result does what the original did.
	NeedsFinetuning bool `json:"needs_finetuning"`

	PretrainSeconds float64      `json:"pretrain_seconds"`
	FinetuneSeconds float64      `json:"finetune_seconds"`
	Check           export.Check `json:"check"`
}

// pretrainKey is the metadata in which a file says how its filters were learned.
const pretrainKey = "wtaonnx.pretraining"

// Pretrain writes to out a copy of the ONNX file in, with filters learned from
// unlabelled samples. Only the part of the graph before them has to run here.
func Pretrain(ctx context.Context, in, out string, opts PretrainOptions) (*Pretrained, error) {
	learning, err := opts.learning(in, out)
	if err != nil {
		return nil, err
	}
	if !opts.Group.Leads() {
		ctx = context.WithoutCancel(ctx)
	}
	m, err := openModel(in, opts.ModelOptions)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(m.SideFiles, func(side string) bool { return sameFile(side, out) }) {
		return nil, usage.Errorf("%s holds the original's weights, which are never changed: name another file for the result", out)
	}
	learning.Layers = cmp.Or(opts.Layers, firstConvolution(m))
	targets, err := opts.targets(m, learning.Layers)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in, err)
	}
	data, err := opts.samples(ctx, m)
	if err != nil {
		return nil, err
	}
	defer data.Close()
	if opts.Group.Size > 1 {
		samples, err := data.Pool().Identify(ctx, opts.Threads)
		if err = cmp.Or(err, checkRanks(opts.Group, dataset.Fingerprint(samples), m.Input, learning.Layers, opts.Seed, opts.Threads)); err != nil {
			return nil, err
		}
	}
	r := &Pretrained{File: out, Shape: m.Input.Shape, Pixels: feed.PixelsOf(m.Input), Samples: data.Pool().Len()}
	original, start := m.Clone(), time.Now()
	if r.Layers, err = wta.Pretrain(ctx, m, data.Pool(), learning); err != nil {
		return nil, fmt.Errorf("%s: %w", in, err)
	}
	r.PretrainSeconds = time.Since(start).Seconds()
	if _, err := builder.Describe(m, m.Output); err != nil {
		r.Obstacle = err.Error()
	} else if err := opts.restore(ctx, m, original, targets, data.Pool(), r); err != nil {
		return nil, err
	}
	if !opts.Group.Leads() {
		return &Pretrained{}, nil
	}
	const enough = 0.9
	if r.NeedsFinetuning = r.BeforeRefit == nil || *r.Agreement < enough; r.NeedsFinetuning {
		err = m.SetMetadata(needsFinetuningKey, true)
	}
	err = cmp.Or(err, m.SetMetadata(pretrainKey, map[string]any{"rule": opts.ruleName(), "layers": learning.Layers, "seed": opts.Seed,
		"samples": r.Samples, "keep_predictions": r.BeforeRefit != nil}))
	if err == nil {
		r.Check, err = export.Save(ctx, out, m, export.Options{Force: opts.Force})
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (o PretrainOptions) ruleName() string { return cmp.Or(strings.ToLower(o.Rule), defaultRule) }

// learning checks the settings, and returns those for package wta.
func (o PretrainOptions) learning(in, out string) (wta.Options, error) {
	rule, err := wta.RuleNamed(o.ruleName())
	switch {
	case err != nil:
		err = usage.Mark(err)
	case o.ruleName() == noRule:
		err = usage.Errorf("the rule none would leave the model as it is")
	case o.Data == "":
		err = usage.Errorf("no data is given to learn the filters from")
	case o.Bare && (o.KeepPredictions || o.Steps != 0 || o.Batch != 0 || o.Rate != 0):
		err = usage.Errorf("a bare replacement keeps no predictions, and takes no steps, batch or rate")
	case sameFile(in, out):
		err = usage.Errorf("%s is the original, which is never changed: name another file for the result", out)
	case o.Group.Leads():
		err = cmp.Or(o.check(), checkWritable(out, export.Options{Force: o.Force}))
	}
	return wta.Options{Rule: rule, Steps: o.PretrainSteps, Rate: o.PretrainRate, KeepGraph: true,
		Seed: o.Seed, Threads: o.Threads, Group: o.Group, Progress: o.Observer.pretraining}, err
}

// checkWritable finds a mistake in an output's path before the work is done.
func checkWritable(path string, opts export.Options) error {
	dir := folder(filepath.Dir(path))
	for _, file := range []string{recordFile, resultFile, checkpointFile, bestFile, lastFile, metricsFile, confusionFile, ReportFile, comparisonFile, verdictsFile} {
		if sameFile(path, dir.path(file)) && dir.begun() {
			return usage.Errorf("%s is part of a run: name another file", path)
		}
	}
	return export.CanSave(path, opts)
}

// firstConvolution is the default choice of layers for someone else's model, in
// which a dense layer may come first to mix the colours.
func firstConvolution(m *graph.Model) string {
	layers := m.Layers()
	if i := slices.IndexFunc(layers, func(l graph.Layer) bool { return l.Is("Conv") }); i > 0 {
		return only(m, layers[i])
	}
	return "first"
}

// targets returns the layers to pretrain, or all that stands in the way.
func (o PretrainOptions) targets(m *graph.Model, choice string) ([]graph.Layer, error) {
	layers, err := wta.Layers(m, choice)
	if err != nil && o.Layers != "" {
		err = usage.Mark(err)
	}
	if err != nil {
		return nil, err
	}
	e := builder.Examine(m)
	if obstacles := pretrainingObstacles(e, layers); len(obstacles) > 0 {
		return nil, fmt.Errorf("it cannot be pretrained: %s", strings.Join(obstacles, "; "))
	}
	if obstacles := e.TrainingObstacles(); o.KeepPredictions && len(obstacles) > 0 {
		return nil, fmt.Errorf("its predictions cannot be kept, as it cannot be trained here: %s", strings.Join(summarise(obstacles), "; "))
	}
	return layers, nil
}

// samples reads only as many as are needed, and settles how they are fed to m.
func (o PretrainOptions) samples(ctx context.Context, m *graph.Model) (*dataset.Data, error) {
	const fewest, most, values = 256, 20_000, 1 << 27
	opts := o.dataOptions(m, o.Seed)
	opts.PoolOnly, opts.Limit = true, cmp.Or(o.Limit, min(max(values/graph.Size(m.Input.Shape), fewest), most))
	data, err := openSource(ctx, o.Data, nil, opts, o.Observer)
	if err != nil {
		return nil, err
	}
	note := feed.Describe(m.Input)
	if _, err := builder.Classes(m); err == nil && feed.Unstated(m) {
		// Labels that are missing, faulty or of other classes only leave the question open.
		opts.PoolOnly, opts.Limit = false, min(opts.Limit, feed.TrialSamples(m))
		if few, err := dataset.Open(ctx, o.Data, opts); err == nil {
			defer few.Close()
			if tried := *m; few.Train.CheckClasses() == nil {
				if trial, err := feed.Settle(ctx, &tried, few.Train, o.Threads); err == nil {
					m.Input, note = tried.Input, trial.Note
				}
			}
		}
	}
	o.Observer.say(note)
	return data, nil
}

// needsFinetuningKey marks a file whose later layers do not fit its new filters.
const needsFinetuningKey = "wtaonnx.needs_finetuning"
