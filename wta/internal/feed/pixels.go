package feed

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// Pixels says what an imported model expects, which its file rarely states: it
// receives (value × Scale − Mean) / Deviation, for values in 0..1. If nothing is
// given or stated and labels are at hand, the usual conventions are tried.
type Pixels struct {
	Scale float32 `json:"scale,omitempty"`
	// Mean and Deviation hold one value, or one for each channel in the model's order.
	Mean      []float32 `json:"mean,omitempty"`
	Deviation []float32 `json:"deviation,omitempty"`
	BGR       bool      `json:"bgr,omitempty"`
}

// PixelsOf returns what an input states.
func PixelsOf(in graph.Input) Pixels { return Pixels{in.Scale, in.Mean, in.Deviation, in.BGR} }

// Given reports whether any field is set.
func (p Pixels) Given() bool { return p.Scale != 0 || len(p.Mean)+len(p.Deviation) > 0 || p.BGR }

// Check refuses values that are not finite.
func (p Pixels) Check() error {
	bad := func(v float32) bool { return v-v != 0 }
	if bad(p.Scale) || slices.ContainsFunc(slices.Concat(p.Mean, p.Deviation), bad) || slices.Contains(p.Deviation, 0) {
		return usage.Errorf("the scale (%v), mean (%v) and deviation (%v) must be finite, and no deviation zero",
			p.Scale, p.Mean, p.Deviation)
	}
	return nil
}

// applyTo overrides what p gives, and keeps the rest.
func (p Pixels) applyTo(in *graph.Input) {
	in.Scale, in.BGR = cmp.Or(p.Scale, in.Scale, 1), p.BGR || in.BGR
	if len(p.Mean) > 0 {
		in.Mean = p.Mean
	}
	if len(p.Deviation) > 0 {
		in.Deviation = p.Deviation
	}
}

// String describes the values that the model receives.
func (p Pixels) String() string {
	text := fmt.Sprintf("pixels in 0..%v", cmp.Or(p.Scale, 1))
	if p.BGR {
		text = "BGR " + text
	}
	if len(p.Mean) > 0 {
		text += fmt.Sprintf(", minus %.4g", p.Mean)
	}
	if len(p.Deviation) > 0 {
		text += fmt.Sprintf(", divided by %.4g", p.Deviation)
	}
	return text
}

// Variants returns the model under each usual way to feed it images, plainest first. They share its weights.
func Variants(m *graph.Model, samples *dataset.Set) (variants []*graph.Model, err error) {
	mean, deviation, err := samples.Spread(TrialSamples(m)).ChannelStatistics()
	list := []Pixels{{Scale: 1}, {Scale: 255}, {Scale: 2, Mean: []float32{1}}, {Mean: mean, Deviation: deviation}}
	if samples.Shape[0] == 3 {
		list = append(list,
			Pixels{Mean: []float32{0.485, 0.456, 0.406}, Deviation: []float32{0.229, 0.224, 0.225}}, // torchvision
			Pixels{Scale: 255, Mean: []float32{103.939, 116.779, 123.68}, BGR: true},                // Caffe
			Pixels{Scale: 255, BGR: true})
	}
	for _, p := range list {
		variant := *m
		p.applyTo(&variant.Input)
		variants = append(variants, &variant)
	}
	return variants, err
}

// Offset returns the share of the first layer's power that lies in its mean response, as a mean over its filters.
func Offset(ctx context.Context, m *graph.Model, samples *dataset.Set, threads int) (offset float64, err error) {
	first := m.Layers()[0]
	network, err := builder.Compile(m, builder.RunOptions{Threads: threads,
		Value: cmp.Or(m.Normalisation(first), first.Node).Output()})
	if err != nil {
		return 0, err
	}
	var moments linalg.Moments
	err = network.Each(ctx, samples.Spread(32), func(responses []float32) {
		moments.Add(linalg.Matrix{Data: responses}.Reshaped(first.Filters()))
	})
	for f := 0; f < first.Filters() && err == nil; f++ {
		mean, variance := moments.Of(f)
		offset += mean * mean / (mean*mean + variance + 1e-30) / float64(first.Filters())
	}
	return offset, err
}

// Unstated reports whether it is unknown what the model expects.
func Unstated(m *graph.Model) bool { return !m.Input.Signal && !PixelsOf(m.Input).Given() }

// Describe says what a model is fed.
func Describe(in graph.Input) string {
	text := fmt.Sprintf("input: %s, %v", graph.FormatShape(in.Shape), PixelsOf(in))
	switch {
	case in.Signal && in.Plain():
		return fmt.Sprintf("input: %s, signals in their own units", graph.FormatShape(in.Shape))
	case !PixelsOf(in).Given():
		return text + " (assumed, as the file does not say: set the scale, mean, deviation or BGR if that is wrong)"
	case in.Crop:
		return text + ", from the centre of each image"
	}
	return text
}
