package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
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

func pixelsOf(in graph.Input) Pixels { return Pixels{in.Scale, in.Mean, in.Deviation, in.BGR} }

func (p Pixels) given() bool { return p.Scale != 0 || len(p.Mean)+len(p.Deviation) > 0 || p.BGR }

func (p Pixels) check() error {
	bad := func(v float32) bool { return !finiteSize(math.Abs(float64(v))) }
	if bad(p.Scale) || slices.ContainsFunc(slices.Concat(p.Mean, p.Deviation), bad) || slices.Contains(p.Deviation, 0) {
		return usagef("the scale (%v), mean (%v) and deviation (%v) must be finite, and no deviation zero", p.Scale, p.Mean, p.Deviation)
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

// conventions returns the usual ways to feed images to a model, plainest first.
func conventions(samples *dataset.Set) ([]Pixels, error) {
	mean, deviation, err := channelStatistics(samples)
	list := []Pixels{{Scale: 1}, {Scale: 255}, {Scale: 2, Mean: []float32{1}}, {Mean: mean, Deviation: deviation}}
	if samples.Shape[0] == 3 {
		list = append(list,
			Pixels{Mean: []float32{0.485, 0.456, 0.406}, Deviation: []float32{0.229, 0.224, 0.225}}, // torchvision
			Pixels{Scale: 255, Mean: []float32{103.939, 116.779, 123.68}, BGR: true},                // Caffe
			Pixels{Scale: 255, BGR: true})
	}
	return list, err
}

// trialSamples returns the number of labelled samples on which conventions are tried.
func trialSamples(m *graph.Model) int { return min(max(1<<22/graph.Size(m.Input.Shape), 100), 1000) }

// needsPixels reports whether it is unknown what the model expects.
func needsPixels(m *graph.Model) bool { return !m.Input.Signal && !pixelsOf(m.Input).given() }

func describeInput(in graph.Input, o Observer) {
	switch shape, pixels := graph.FormatShape(in.Shape), pixelsOf(in); {
	case in.Signal && len(in.Mean)+len(in.Deviation) == 0 && cmp.Or(in.Scale, 1) == 1:
		o.note("input: %s, signals in their own units", shape)
	case pixels.given():
		o.note("input: %s, %v", shape, pixels)
	default:
		o.note("input: %s, %v (assumed, as the file does not say: set the scale, mean, deviation or BGR if that is wrong)", shape, pixels)
	}
}

// settlePixels says what the model is fed. Where that is unknown and labelled,
// which may be nil, has the model's classes, it finds out by trial.
func settlePixels(ctx context.Context, m *graph.Model, labelled *dataset.Set, threads int, o Observer) error {
	if !needsPixels(m) || labelled.Len() == 0 {
		describeInput(m.Input, o)
		return nil
	}
	labelled = spread(labelled, trialSamples(m))
	list, err := conventions(labelled)
	if err != nil {
		return err
	}
	trial, results := *m, make([]Measure, len(list))
	lowest, highest := 1.0, 0.0
	for i, p := range list {
		o.progress(Progress{Stage: "try input scales", Done: i, Total: len(list)})
		trial.Input = m.Input
		p.applyTo(&trial.Input)
		results[i] = Measure{1, 1, math.Inf(1)}
		if result, err := measure(ctx, &trial, labelled, threads); err == nil {
			results[i] = *result
		} else if !errors.Is(err, train.ErrNotFinite) {
			return err
		}
		lowest, highest = min(lowest, results[i].BalancedError), max(highest, results[i].BalancedError)
	}
	present := slices.DeleteFunc(labelled.ClassCounts(), func(count int) bool { return count == 0 })
	if chance := 1 - 1/float64(len(present)); lowest > 0.75*chance || !clearlyBetter(lowest, chance, labelled) {
		o.note("with none of %d conventions for its input does the model tell these classes apart", len(list))
		describeInput(m.Input, o)
		return nil
	}
	// The plainest stays unless it is clearly wrong. Between others that err
	// about as little, the loss tells which one the model was trained on.
	fits := func(i int) bool { return !clearlyBetter(lowest, results[i].BalancedError, labelled) }
	choice := 0
	for i := range list {
		if !fits(0) && fits(i) && (choice == 0 || results[i].Loss < results[choice].Loss) {
			choice = i
		}
	}
	list[choice].applyTo(&m.Input)
	o.note("input: %s, %v (the file does not say; of %d conventions tried on %d labelled samples this one fits, with %.1f%% error against up to %.1f%%)",
		graph.FormatShape(m.Input.Shape), list[choice], len(list), labelled.Len(), 100*results[choice].BalancedError, 100*highest)
	return nil
}
