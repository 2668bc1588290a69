package wta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// Options are the settings of [Pretrain]. The zero value works.
type Options struct {
	// Rule is Whitened by default.
	Rule Rule
	// Layers chooses the layers, as [graph.Model.Select] reads it: by default
	// the first. "all" passes over layers where no two filters compete.
	Layers string
	// Steps is the number of updates for each layer. By default the rule stops
	// once it has converged.
	Steps int
	// Rate is the rule's learning rate, which it chooses by default.
	Rate float64
	// Unscaled leaves the biases as they are and adds no gain, as in the paper.
	// By default each filter's response gets zero mean and unit variance.
	Unscaled bool
	// KeepBrightness lets the first layer's filters see each patch's own mean, so that
	// shade and colour survive. Floor, times the mean eigenvalue, is added to
	// each eigenvalue in whitening: by default 0.1 in the first layer, and 1 above it.
	KeepBrightness bool
	Floor          float64
	// KeepGraph adds no node, so the gain goes into a following normalisation
	// or into the filters' common norm. Foreign models are always treated so.
	KeepGraph bool

	Seed uint64
	// Threads is all cores by default.
	Threads int
	// Group shares the competition among its ranks, which all call Pretrain alike.
	Group cluster.Group
	// Progress is called after each update. The rule may stop before most.
	Progress func(layer string, step, most int)
}

// Report describes a pretrained layer.
type Report struct {
	Layer string `json:"layer"`
	Steps int    `json:"steps"`
	// Wins counts the patches, in a fresh sample, to which each filter responds most.
	Wins []int `json:"wins"`
	// Dead is the number of filters that win none.
	Dead int `json:"dead"`
	// Examples has, for the first filters of a model's first layer, a few patches
	// that each wins, in the order of its weights.
	Examples [][][]float32 `json:"-"`
}

// Pretrain learns the filters of the chosen layers from unlabelled samples, in
// order, and marks them as competitive. A layer's result depends only on the
// layers below it and the options, so layers can also be learned one call at
// a time. After an error, the layers reported are done and the rest unchanged.
func Pretrain(ctx context.Context, m *graph.Model, unlabelled *dataset.Set, opts Options) ([]Report, error) {
	layers, err := Layers(m, opts.Layers)
	if err != nil {
		return nil, err
	}
	return PretrainLayers(ctx, m, layers, unlabelled, opts)
}

// PretrainLayers is [Pretrain] for layers of m that are already chosen.
func PretrainLayers(ctx context.Context, m *graph.Model, layers []graph.Layer, unlabelled *dataset.Set,
	opts Options) ([]Report, error) {
	if unlabelled.Len() == 0 {
		return nil, errors.New("there are no samples to pretrain on")
	}
	if opts.Steps < 0 || !(opts.Rate >= 0) {
		return nil, fmt.Errorf("the pretraining steps (%d) and rate (%v) cannot be negative", opts.Steps, opts.Rate)
	}
	opts.KeepGraph = opts.KeepGraph || m.Source != nil
	if _, control := opts.Rule.(None); control && (opts.Unscaled || opts.KeepGraph) {
		return nil, nil
	}
	var reports []Report
	for _, layer := range layers {
		report, err := pretrainLayer(ctx, m, layer, unlabelled, opts)
		if err != nil {
			return reports, fmt.Errorf("pretraining %s: %w", layer.Name, err)
		}
		reports = append(reports, report)
	}
	return reports, nil
}

// Layers returns the layers that [Pretrain] learns for a choice of Options.Layers.
func Layers(m *graph.Model, choice string) ([]graph.Layer, error) {
	if err := m.CheckLearns(); err != nil {
		return nil, err
	}
	layers, err := m.Select(cmp.Or(choice, "first"))
	lone := func(l graph.Layer) bool {
		groups, _ := l.Attrs["group"].(int)
		return l.Filters() <= max(groups, 1)
	}
	if strings.EqualFold(choice, "all") {
		layers = slices.DeleteFunc(layers, lone)
	}
	if i := slices.IndexFunc(layers, lone); i >= 0 {
		return nil, fmt.Errorf("layer %s has one filter for each group of channels, so nothing competes there",
			layers[i].Name)
	}
	return layers, err
}

func pretrainLayer(ctx context.Context, m *graph.Model, layer graph.Layer, unlabelled *dataset.Set,
	opts Options) (Report, error) {
	j, err := newJob(m, layer, unlabelled, opts, 0)
	if err != nil {
		return Report{}, err
	}
	filters := readFilters(layer)
	steps, err := j.learn(ctx, filters, false)
	if err != nil {
		return Report{}, err
	}
	r, err := j.measure(ctx, filters)
	if err != nil {
		return Report{}, err
	}
	report := Report{Layer: layer.Name, Steps: steps, Wins: r.wins, Examples: r.examples}
	for _, n := range r.wins {
		if n == 0 {
			report.Dead++
		}
	}
	return report, j.install(ctx, filters, r)
}

// job is the work on one layer.
type job struct {
	*source
	layer  graph.Layer
	opts   Options
	pool   *parallel.Pool
	random *rand.Rand
}

func newJob(m *graph.Model, layer graph.Layer, unlabelled *dataset.Set, opts Options, round int) (*job, error) {
	if opts.Rule == nil {
		opts.Rule = Whitened{}
	}
	stream := uint64(round)<<32 | uint64(crc32.ChecksumIEEE([]byte(layer.Name)))
	s, err := newSource(m, layer, unlabelled, opts.Threads)
	return &job{s, layer, opts, parallel.New(opts.Threads), rand.New(rand.NewPCG(opts.Seed, stream))}, err
}

func (j *job) first() bool { return j.model.Layers()[0].Node == j.layer.Node }

// ofGroup returns the rows of one group's filters.
func (j *job) ofGroup(filters Matrix, group int) Matrix {
	each := filters.Rows / j.groups
	return filters.Slice(group*each, (group+1)*each)
}

// learn runs the rule on each group, and leaves the filters at unit length.
func (j *job) learn(ctx context.Context, filters Matrix, refine bool) (steps int, err error) {
	for group := range j.groups {
		t := &Task{Filters: j.ofGroup(filters, group), Channels: j.Channels / j.groups, First: j.first(),
			Steps: j.opts.Steps, Rate: j.opts.Rate, Refine: refine, Random: j.random,
			floor: j.opts.Floor, keepMean: j.opts.KeepBrightness,
			source: j.source, group: group, pool: j.pool, ranks: j.opts.Group, progress: func(int, int) {}}
		if j.opts.Progress != nil {
			t.progress = func(step, most int) { j.opts.Progress(j.layer.Name, group*most+step, j.groups*most) }
		}
		if err := j.opts.Rule.Learn(ctx, t); err != nil {
			return 0, err
		}
		if len(t.Filters.Data) != len(filters.Data)/j.groups {
			return 0, errors.New("the rule changed the size of the filters")
		}
		copy(j.ofGroup(filters, group).Data, t.Filters.Data)
		steps += t.done
	}
	for f := range filters.Rows {
		if squares := kernel.Dot(filters.Row(f), filters.Row(f)); !(squares > 0 && squares <= math.MaxFloat32) {
			return 0, fmt.Errorf("filter %d came out zero or not finite: lower the rate, or check the samples", f+1)
		}
	}
	filters.Normalize()
	return steps, nil
}
