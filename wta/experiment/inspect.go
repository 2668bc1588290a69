package experiment

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/wta"
	"github.com/wtaonnx/wtaonnx/wta/internal/feed"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// InspectOptions are the settings of [Inspect]. The zero value works.
type InspectOptions struct {
	// Layers chooses the layers to pretrain: by default the first convolution.
	Layers string
	// Size is the side of the input's free dimensions.
	Size     int
	Observer Observer
}

// Inspection describes a model, and what can be done with it here.
type Inspection struct {
	Opset int       `json:"opset"`
	Input InputInfo `json:"input"`
	// Output names the logits. A shape is one sample's, and nil behind an obstacle.
	Output      string   `json:"output"`
	OutputShape []int    `json:"output_shape"`
	Classes     []string `json:"classes,omitempty"`
	Parameters  int      `json:"parameters"`
	// Operators counts the nodes of each kind.
	Operators map[string]int `json:"operators"`
	Layers    []LayerInfo    `json:"layers"`
	// Targets names the layers that would be pretrained, and Before lists the
	// operators that precede the first of them.
	Targets []string `json:"targets"`
	Before  []string `json:"before_target"`

	Pretrain Ability `json:"pretrain"`
	Run      Ability `json:"run"`
	Train    Ability `json:"train"`
}

// InputInfo describes what a model takes.
type InputInfo struct {
	Name string `json:"name"`
	// Shape has the channels first. It has 0 for a size that is free, as has Batch.
	Shape        []int `json:"shape"`
	Batch        int   `json:"batch"`
	ChannelsLast bool  `json:"channels_last"`
	Signal       bool  `json:"signal"`
	// Rate is the samples a second of a model of sound.
	Rate int `json:"rate,omitempty"`
	// Pixels is nil unless the file states them.
	Pixels *Pixels `json:"pixels,omitempty"`
}

// LayerInfo describes a convolution or a dense layer.
type LayerInfo struct {
	Name        string `json:"name"`
	Op          string `json:"op"`
	Weight      []int  `json:"weight"`
	OutputShape []int  `json:"output_shape"`
	Parameters  int    `json:"parameters"`
	// Competitive is set where the filters were pretrained, and keep their norm.
	Competitive bool `json:"competitive"`
}

// Ability says whether something can be done with a model, or all the reasons why not.
type Ability struct {
	Possible  bool     `json:"possible"`
	Obstacles []string `json:"obstacles,omitempty"`
}

func ability(obstacles []string) Ability { return Ability{len(obstacles) == 0, obstacles} }

// Inspect describes an ONNX file or a run folder without running it.
func Inspect(model string, opts InspectOptions) (*Inspection, error) {
	m, err := readModel(model, opts.Observer)
	if err != nil {
		return nil, err
	}
	in := m.Input
	r := &Inspection{Opset: m.Opset, Output: m.Output, Classes: m.Classes, Parameters: m.ParameterCount(),
		Operators: map[string]int{},
		Input: InputInfo{Name: in.Name, Shape: slices.Clone(in.Shape), Batch: in.Batch, ChannelsLast: in.ChannelsLast,
			Signal: in.Signal, Rate: in.Rate}}
	if pixels := feed.PixelsOf(in); pixels.Given() && !in.Signal {
		r.Input.Pixels = &pixels
	}
	if len(in.Shape) > 0 { // otherwise that is among the obstacles
		if err := (feed.Stated{Size: opts.Size}).Apply(m, opts.Observer.say); err != nil {
			return nil, fmt.Errorf("%s: %w", model, err)
		}
	}
	for _, n := range m.Nodes {
		r.Operators[n.Op]++
	}
	e := builder.Examine(m)
	shapeOf := func(value string) []int {
		if shape := e.Shapes[value]; len(shape) > 1 && shape[0] == 1 {
			return shape[1:]
		}
		return e.Shapes[value]
	}
	for _, l := range m.Layers() {
		info := LayerInfo{l.Name, l.Op, l.Weight.Shape, shapeOf(l.Output()), len(l.Weight.Floats),
			l.Weight.FilterNorm > 0}
		if bias := m.Tensors[l.Input(2)]; bias != nil {
			info.Parameters += len(bias.Floats)
		}
		r.Layers = append(r.Layers, info)
	}
	r.OutputShape, r.Run, r.Train = shapeOf(m.Output), ability(summarise(e.Obstacles(m.Output))),
		ability(summarise(e.TrainingObstacles()))
	if _, err := builder.Classes(m); m.Quantised != "" || err != nil && r.Train.Possible {
		err = cmp.Or(m.CheckLearns(), err)
		r.Train = ability([]string{err.Error()})
	}
	targets, err := targetLayers(m, opts.Layers)
	if err != nil && opts.Layers != "" {
		return nil, err
	}
	if r.Pretrain = ability(pretrainingObstacles(e, targets)); err != nil {
		r.Pretrain = ability([]string{err.Error()})
	}
	r.describeTargets(m, targets)
	return r, nil
}

func (r *Inspection) describeTargets(m *graph.Model, targets []graph.Layer) {
	r.Targets, r.Before = []string{}, []string{}
	for _, l := range targets {
		r.Targets = append(r.Targets, l.Name)
	}
	if len(targets) > 0 {
		for _, n := range m.Ancestors(targets[0].Input(0)) {
			r.Before = append(r.Before, n.Op)
		}
	}
}

func pretrainingObstacles(e *builder.Examination, layers []graph.Layer) []string {
	var obstacles []builder.Obstacle
	seen := map[*graph.Node]bool{}
	for _, l := range layers {
		for _, o := range e.Obstacles(l.Output()) {
			if !seen[o.Node] {
				seen[o.Node], obstacles = true, append(obstacles, o)
			}
		}
	}
	return summarise(obstacles)
}

// summarise gives a line for each obstacle, and one for all that are alike.
func summarise(obstacles []builder.Obstacle) (lines []string) {
	type kind struct{ op, reason string }
	var kinds []kind
	counts := map[kind]int{}
	for _, o := range obstacles {
		k := kind{reason: o.Err.Error()}
		if o.Node != nil {
			k.op = o.Node.Op
		}
		if counts[k]++; counts[k] == 1 {
			kinds, lines = append(kinds, k), append(lines, o.Error())
		}
	}
	for i, k := range kinds {
		if counts[k] > 1 {
			lines[i] += fmt.Sprintf(" (and %d more like it)", counts[k]-1)
		}
	}
	return lines
}

// targetLayers resolves a choice of layers to pretrain. The default is the first
// convolution, since a dense layer may come before it to mix the colours.
func targetLayers(m *graph.Model, choice string) ([]graph.Layer, error) {
	if choice != "" {
		layers, err := wta.Layers(m, choice)
		return layers, usage.Mark(err)
	}
	first := max(slices.IndexFunc(m.Layers(), func(l graph.Layer) bool { return l.Is("Conv") }), 0)
	return wta.Layers(m, strconv.Itoa(first+1))
}
