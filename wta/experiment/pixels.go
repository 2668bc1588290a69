package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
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

func (p Pixels) applyTo(in *graph.Input) {
	in.Scale, in.Mean, in.Deviation, in.BGR = cmp.Or(p.Scale, 1), p.Mean, p.Deviation, p.BGR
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

// trialSamples is the number of labelled samples on which conventions are tried.
const trialSamples = 500

// needsPixels reports whether it is unknown what the model expects.
func needsPixels(m *graph.Model) bool { return !m.Input.Signal && !pixelsOf(m.Input).given() }

// settlePixels says what the model is fed. Where that is unknown and labelled,
// which may be nil, has the model's classes, it finds out by trial.
func settlePixels(ctx context.Context, m *graph.Model, labelled *dataset.Set, threads int, o Observer) error {
	shape := graph.FormatShape(m.Input.Shape)
	switch {
	case m.Input.Signal:
		o.note("input: signals of %s", shape)
		return nil
	case !needsPixels(m):
		o.note("input: %s, %v", shape, pixelsOf(m.Input))
		return nil
	case labelled.Len() == 0:
		o.note("input: %s, %v (assumed, as the file does not say: set the scale, mean, deviation or BGR if that is wrong)", shape, Pixels{})
		return nil
	}
	labelled = spread(labelled, trialSamples)
	list, err := conventions(labelled)
	if err != nil {
		return err
	}
	trial, errs := *m, make([]float64, len(list))
	for i, p := range list {
		o.progress(Progress{Stage: "try input scales", Done: i, Total: len(list)})
		p.applyTo(&trial.Input)
		e, err := train.Evaluate(ctx, &trial, labelled, builder.RunOptions{Threads: threads})
		if errs[i] = 1; err == nil {
			errs[i] = e.BalancedError
		} else if !errors.Is(err, train.ErrNotFinite) {
			return err
		}
	}
	lowest := slices.Min(errs)
	choice := slices.IndexFunc(errs, func(e float64) bool { return !clearlyBetter(lowest, e, labelled) })
	list[choice].applyTo(&m.Input)
	o.note("input: %s, %v (the file does not say; of %d conventions tried on %d labelled samples this one fits, with %.1f%% error against up to %.1f%%)",
		shape, list[choice], len(list), labelled.Len(), 100*errs[choice], 100*slices.Max(errs))
	return nil
}
