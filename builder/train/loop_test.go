package train

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

const smallNetwork = "conv6k3,maxpool2,bn,relu,dropout0.2,dense8,relu"

// bars returns noisy 8×8 images whose class says which third has a bright row.
func bars(counts ...int) *dataset.Set {
	random := rand.New(rand.NewPCG(uint64(counts[0]), 2))
	var values []float32
	var labels []int
	for class, count := range counts {
		for range count {
			labels = append(labels, class)
			for i := range 64 {
				if values = append(values, random.Float32()); i/8 == 1+2*class {
					values[len(values)-1] += 0.6
				}
			}
		}
	}
	return dataset.New(&dataset.Floats{Values: values, Size: 64}, []int{1, 8, 8}, labels, threeClasses)
}

func fit(t *testing.T, m *graph.Model, set *dataset.Set, opts Options) *graph.Model {
	t.Helper()
	if err := Fit(t.Context(), m, set, opts); err != nil {
		t.Fatal(err)
	}
	return m
}

func evaluate(t *testing.T, m *graph.Model, set *dataset.Set) *Evaluation {
	t.Helper()
	e, err := Evaluate(t.Context(), m, set, builder.RunOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestRareClassesAreLearned(t *testing.T) {
	m := fit(t, build(t, smallNetwork, 1, 8, 8), bars(900, 900, 9), Options{Steps: 150, Batch: 32, Rate: 0.01})
	if e := evaluate(t, m, bars(50, 50, 50)); e.Confusion[2][2] < 35 || e.Error > 0.15 {
		t.Errorf("error %v, confusion %v", e.Error, e.Confusion)
	}
}

func TestResumingGivesTheSameBytes(t *testing.T) {
	opts := Options{Steps: 70, Batch: 5, Seed: 4, Threads: 3, Augment: dataset.Augment{Shift: 0.2},
		Unlabeled:    bars(20, 20, 20).WithoutLabels(),
		SelfTraining: SelfTraining{Batch: 6, Augment: dataset.Augment{Warp: 0.1}}}
	set := bars(4, 4, 4)
	whole := fit(t, build(t, smallNetwork, 1, 8, 8), set, opts)

	errStop := errors.New("stop")
	resumed := build(t, smallNetwork, 1, 8, 8)
	opts.Hooks = []Hook{func(_ context.Context, l *Loop) error {
		if opts.Resume = l.State(); l.Step%19 == 0 {
			return errStop
		}
		return nil
	}}
	for err := errStop; err != nil; {
		if err = Fit(t.Context(), resumed, set, opts); err != nil && !errors.Is(err, errStop) {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(resumed.Tensors, whole.Tensors) {
		t.Error("the resumed weights differ")
	}
	opts.Seed, opts.Resume, opts.Hooks = 5, nil, nil
	if reflect.DeepEqual(fit(t, build(t, smallNetwork, 1, 8, 8), set, opts).Tensors, whole.Tensors) {
		t.Error("the seed changes nothing")
	}
}

func TestDivergenceKeepsTheLastGoodWeights(t *testing.T) {
	m, set := build(t, "conv4k3,dense8,dense", 1, 8, 8), bars(4, 4, 4)
	history := []*graph.Model{m.Clone()}
	err := Fit(t.Context(), m, set,
		Options{Optimizer: SGD, Schedule: Constant, Rate: 3, Hooks: []Hook{func(_ context.Context, l *Loop) error {
			history = append(history, l.Model().Clone())
			return nil
		}}})
	if !errors.Is(err, ErrDiverged) || !strings.Contains(err.Error(), "lower the learning rate") {
		t.Fatalf("got %v", err)
	}
	if !slices.ContainsFunc(history[len(history)-2:],
		func(h *graph.Model) bool { return reflect.DeepEqual(h.Tensors, m.Tensors) }) {
		t.Error("the weights are not those of the last steps")
	}
	evaluate(t, m, set) // fails unless the outputs are finite
}

func TestFrozenLayersStayAndTheirFeaturesAreReused(t *testing.T) {
	const arch = "conv6k3,maxpool2,bn,relu,dense8,relu"
	start, set := build(t, arch, 1, 8, 8), bars(8, 8, 8)
	cached := fit(t, start.Clone(), set, Options{Steps: 20, Batch: 8, Frozen: "first"})
	for name, tensor := range cached.Tensors {
		if same := slices.Equal(tensor.Floats, start.Tensors[name].Floats); same == strings.HasPrefix(name, "dense") {
			t.Errorf("%s unchanged: %v", name, same)
		}
	}
	// A shift too small to move a pixel keeps the features from being reused.
	recomputed := fit(t, start.Clone(), set,
		Options{Steps: 20, Batch: 8, Frozen: "first", Augment: dataset.Augment{Shift: 1e-6}})
	if err := testenv.Close(cached.Tensors["dense1.weight"].Floats, recomputed.Tensors["dense1.weight"].Floats,
		1e-3); err != nil {
		t.Error(err)
	}
	if cut := frozenPrefix(start, start.Nodes, map[string]bool{"conv1.weight": true, "conv1.bias": true}); cut != 2 {
		t.Errorf("cut after %d nodes, want the convolution and its pooling", cut)
	}
}

func TestOneCycleRisesAndFalls(t *testing.T) {
	o := Options{Steps: 100, Rate: 2, Schedule: OneCycle}
	if first, peak, last := o.rateAt(0), o.rateAt(15), o.rateAt(99); first <= 0 || first > 0.1 ||
		math.Abs(peak-2) > 0.05 || last <= 0 || last > 0.02 {
		t.Errorf("rates %v, %v, %v", first, peak, last)
	}
}

func TestEvaluationCounts(t *testing.T) {
	m := build(t, "dense", 1, 8, 8)
	clear(m.Tensors["dense1.weight"].Floats)
	m.Tensors["dense1.bias"].Floats[1] = float32(math.Log(2)) // always "b", at 50%
	e := evaluate(t, m, bars(1, 3, 0))
	if e.Error != 0.25 || e.BalancedError != 0.5 || math.Abs(e.Loss-1.25*math.Ln2) > 1e-6 ||
		!reflect.DeepEqual(e.Confusion, [][]int{{0, 1, 0}, {0, 3, 0}, {0, 0, 0}}) {
		t.Errorf("got %+v", e)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	set, reordered := bars(2, 2, 2), bars(2, 2, 2)
	reordered.Classes = []string{"b", "a", "c"}
	_, _, wide := noise(3, 1, 8, 9)
	for want, c := range map[string]struct {
		set  *dataset.Set
		opts Options
	}{
		"no optimizer":  {set, Options{Optimizer: "lion"}},
		"negative":      {set, Options{Batch: -1}},
		"no layer":      {set, Options{Frozen: "9"}},
		"no weights":    {set, Options{Frozen: "1,2,3", Augment: dataset.Augment{Shift: 1}}},
		"no labelled":   {nil, Options{}},
		"has no label":  {set.WithoutLabels(), Options{}},
		"the classes":   {reordered, Options{}},
		"1×8×9":         {wide, Options{}},
		"another model": {set, Options{Resume: &State{}}},
	} {
		if err := Fit(t.Context(), build(t, smallNetwork, 1, 8, 8), c.set, c.opts); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAStepAllocatesNothingOfTheBatchesSize(t *testing.T) {
	_, _, set := noise(256, 1, 28, 28)
	var before, after runtime.MemStats
	fit(t, build(t, "conv8k5,relu,maxpool2", 1, 28, 28), set,
		Options{Steps: 12, Batch: 256, Hooks: []Hook{func(_ context.Context, l *Loop) error {
			if l.Step == 2 {
				runtime.ReadMemStats(&before)
			}
			runtime.ReadMemStats(&after)
			return nil
		}}})
	if each := (after.TotalAlloc - before.TotalAlloc) / 10; each > 256*28*28/4 {
		t.Errorf("a step allocates %d bytes", each)
	}
}

func TestStatisticsAreThoseOfUnchangedSamples(t *testing.T) {
	_, _, set := noise(32, 1, 8, 8)
	variance := func(a dataset.Augment) []float32 {
		m := build(t, "conv4k3,bn,relu", 1, 8, 8)
		fit(t, m, set, Options{Steps: 150, Batch: 32, Rate: 1e-9, Augment: a})
		return m.Tensors[m.Normalisation(m.Layers()[0]).Input(4)].Floats
	}
	// Turning noise blurs away much of its variance.
	if err := testenv.Close(variance(dataset.Augment{Rotate: 20}), variance(dataset.Augment{}), 0.01); err != nil {
		t.Error(err)
	}
}
