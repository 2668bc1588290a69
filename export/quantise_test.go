package export

import (
	"cmp"
	"slices"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func noise(m *graph.Model, count int) *dataset.Set {
	return dataset.New(&dataset.Floats{Values: randomSamples(m, count), Size: graph.Size(m.Input.Shape)},
		m.Input.Shape, nil, nil)
}

func TestQuantisedFilesRunHereAndInOnnxRuntime(t *testing.T) {
	signals := newChain(2, 40).conv(6, 5, 1, 2).pool("MaxPool", 2).norm().relu().flatten().dense(3).Model
	var jobs []job
	var ours [][]float32
	for _, m := range []*graph.Model{paperNetwork(25), smallNetwork(), residualNetwork(), signals,
		must(ReadFile(testenv.Shared(t, "onnx", "torch2.0_mnist.onnx")))} {
		before := must(Marshal(m, Options{}))
		q := must(Quantise(t.Context(), m, noise(m, 32), Options{}, 1))
		if !slices.Equal(before, must(Marshal(m, Options{}))) {
			t.Errorf("%s: the model has changed", ops(m))
		}
		if len(q.Integer) == 0 || m.ParameterCount() > 100_000 && q.Bytes > q.FloatBytes/3 {
			t.Errorf("%s: %d bytes from %d, with %q in integers", ops(m), q.Bytes, q.FloatBytes, q.Integer)
		}
		wantError(t, q.Model.CheckLearns(), "quantised", "floating-point model")
		samples := randomSamples(m, cmp.Or(m.Input.Batch, 4))
		got := must(run(t.Context(), q.Model, samples))
		wantClose(t, ops(m), got, must(run(t.Context(), m, samples)), 0.05)
		input := channelsFirst(m.Input, samples)
		jobs, ours = append(jobs, job{Path: save(t, must(Marshal(q.Model, Options{}))), Value: q.Model.Output,
			Shape: input.Shape, Input: input.Floats, Check: true}), append(ours, got)
	}
	for i, theirs := range runJobs(t, jobs...) {
		wantClose(t, "ONNX Runtime", theirs, ours[i], 0.01) // a few values round the other way
	}
}

func TestALayerThatCannotBearIntegersIsSpared(t *testing.T) {
	// The second layer reads only small values, beside a huge one that takes up the whole range.
	m := newChain(1, 4, 4).flatten().dense(8).dense(8).relu().dense(3).Model
	layers := m.Layers()
	m.Tensors[layers[0].Input(2)].Floats[0] = 1e4
	for i := range layers[1].Weight.Floats {
		layers[1].Weight.Floats[i] *= float32(8 * min(i%8, 1))
	}
	q := must(Quantise(t.Context(), m, noise(m, 64), Options{}, 1))
	if !slices.Equal(q.WeightsOnly, []string{layers[1].Name}) || len(q.Integer) != 2 {
		t.Errorf("in integers: %q; only stored so: %q", q.Integer, q.WeightsOnly)
	}
	samples := randomSamples(m, 4)
	wantClose(t, "the spared layer", must(run(t.Context(), q.Model, samples)), must(run(t.Context(), m, samples)), 0.1)
}

func TestRoundingKeepsEachFiltersSum(t *testing.T) {
	m := newChain(8, 6, 6).conv(16, 5, 1, 0).relu().flatten().dense(3).Model
	exact := m.Layers()[0].Weight.Floats
	rounded := must(Quantise(t.Context(), m, noise(m, 8), Options{}, 1)).Model.Layers()[0].Weight.Floats
	for start := 0; start < len(exact); start += 200 {
		var gap, largest float32
		for i := start; i < start+200; i++ {
			gap, largest = gap+rounded[i]-exact[i], max(largest, exact[i], -exact[i])
		}
		if step := largest / 64; max(gap, -gap) > 0.51*step || gap == 0 {
			t.Errorf("filter %d: the sum has moved by %g steps", start/200, gap/step)
		}
	}
}

func TestAbsorbingKeepsTheResults(t *testing.T) {
	for want, c := range map[string]*chain{
		"Conv Relu MaxPool": newChain(2, 8, 8).conv(4, 3, 1, 0).competitive().pool("MaxPool", 2).norm().relu(),
		"Conv MaxPool Mul":  newChain(2, 8, 8).conv(4, 3, 1, 0).pool("MaxPool", 2).perChannel("Mul", -2, -1),
		"Conv":              newChain(2, 8).conv(4, 3, 1, 0).perChannel("Mul", -2, 2).perChannel("Add", -1, 1),
	} {
		samples := randomSamples(c.Model, 3)
		before := must(run(t.Context(), c.Model, samples))
		c.flatten()
		if c.Absorb(c.Layers()[0]); ops(c.Model) != want+" Flatten" {
			t.Errorf("got %s, want %s", ops(c.Model), want)
		}
		wantClose(t, want, must(run(t.Context(), c.Model, samples)), before, 1e-5)
	}
}

func TestWhatCannotBeQuantised(t *testing.T) {
	once := must(Quantise(t.Context(), smallNetwork(), noise(smallNetwork(), 4), Options{}, 1)).Model
	for phrase, m := range map[string]*graph.Model{"is quantised": once,
		"opset 8": must(ReadFile(testenv.Shared(t, "onnx", "cntk_mnist-8.onnx")))} {
		_, err := Quantise(t.Context(), m, noise(m, 4), Options{}, 1)
		wantError(t, err, phrase)
	}
}
