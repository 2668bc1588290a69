package export

import (
	"math"
	"slices"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

// inputOf returns what a layer receives for the samples, averaged over any positions.
func inputOf(t *testing.T, m *graph.Model, l graph.Layer, samples []float32) (means []float32) {
	network := must(builder.Compile(m, builder.RunOptions{Value: l.Input(0)}))
	channels := must(builder.Describe(m, l.Input(0))).Shapes[l.Input(0)][1]
	for sample := range slices.Chunk(must(network.Run(t.Context(), samples)), network.OutputSize()) {
		row := make([]float32, channels)
		for i, v := range sample {
			row[i%channels] += v * float32(channels) / float32(len(sample))
		}
		means = append(means, row...)
	}
	return means
}

// givePrototypes stores arbitrary ones for the layer before the head, and returns the samples'
// novelty by its definition.
func givePrototypes(t *testing.T, m *graph.Model, samples []float32) (novelty []float32) {
	layer := m.Layers()[len(m.Layers())-2]
	features := inputOf(t, m, layer, samples)
	size := len(features) * graph.Size(m.Input.Shape) / len(samples)
	p := &graph.Prototypes{Layer: layer.Name, Head: m.Head().Name, Step: 0.01, Radii: []float32{2, 3, 2.5}}
	for i := range size {
		p.Scale, p.Shift = append(p.Scale, 1+float32(i%3)), append(p.Shift, -0.1*float32(i%5))
		p.Levels = append(p.Levels, byte(37*i), byte(101*i), byte(i))
	}
	must(0, m.SetPrototypes(p))
	for row := range slices.Chunk(features, size) {
		least := math.Inf(1)
		for unit, radius := range p.Radii {
			var distance float64
			for i, v := range row {
				distance = math.Hypot(distance,
					float64(v*p.Scale[i]+p.Shift[i]-float32(int8(p.Levels[unit*size+i]))*p.Step))
			}
			least = min(least, distance/float64(radius))
		}
		novelty = append(novelty, float32(least))
	}
	return novelty
}

func noveltyOf(t *testing.T, m *graph.Model, count int) (novelty []float32) {
	for _, c := range must(must(builder.Compile(m, builder.RunOptions{})).ClassifyAll(t.Context(), noise(m, count))) {
		if novelty = append(novelty, c.Novelty); c.Unknown != (c.Novelty > 1) {
			t.Errorf("got %+v", c)
		}
	}
	return novelty
}

func outputsOf(data []byte) (names []string) {
	for _, out := range must(onnxpb.Decode(data)).Graph.Output {
		names = append(names, out.GetName())
	}
	return names
}

func TestNoveltyHereAndInOnnxRuntime(t *testing.T) {
	var jobs []job
	var wanted [][]float32
	signals := newChain(2, 40).conv(6, 5, 1, 2).relu().conv(4, 3, 1, 0).relu().flatten().dense(3).Model
	newest := residualNetwork()
	newest.Opset = 18
	for _, m := range []*graph.Model{joinedNetwork(), newest, signals,
		must(ReadFile(testenv.Shared(t, "onnx", "cntk_mnist-8.onnx"))),
		must(ReadFile(testenv.Shared(t, "onnx", "torch2.0_mnist.onnx")))} {
		count := max(m.Input.Batch, 1)
		samples := randomSamples(m, count)
		want := givePrototypes(t, m, samples)
		plain, full := must(Marshal(m, Options{})), must(Marshal(m, Options{Embedding: true}))
		if names := outputsOf(full); !slices.Equal(names, append(outputsOf(plain), "embedding", "novelty")) ||
			len(names) != 3 {
			t.Errorf("%s: the outputs are %q", ops(m), names)
		}
		for _, read := range []*graph.Model{m, must(Unmarshal(plain)), must(Unmarshal(full))} {
			wantClose(t, ops(read), noveltyOf(t, read, count), want, 1e-4)
		}
		if !slices.Equal(full, must(Marshal(must(Unmarshal(full)), Options{}))) {
			t.Errorf("%s: writing it again gives other bytes", ops(m))
		}
		input := channelsFirst(m.Input, samples)
		embedding := inputOf(t, m, *m.Head(), samples)
		for value, values := range map[string][]float32{"novelty": want, "embedding": embedding} {
			jobs = append(jobs,
				job{Path: save(t, full), Value: value, Shape: input.Shape, Input: input.Floats, Check: true})
			wanted = append(wanted, values)
		}
	}
	for i, got := range runJobs(t, jobs...) {
		wantClose(t, jobs[i].Value, got, wanted[i], 1e-4)
	}
}

func TestNoveltyInEightBits(t *testing.T) {
	m := joinedNetwork()
	want := givePrototypes(t, m, randomSamples(m, 5))
	q := must(Quantise(t.Context(), m, noise(m, 16), Options{Embedding: true}, 1))
	data := must(Marshal(q.Model, Options{}))
	wantClose(t, "8 bits", noveltyOf(t, must(Unmarshal(data)), 5), want, 0.02)
	if len(outputsOf(data)) != 3 {
		t.Errorf("the outputs are %q", outputsOf(data))
	}
}

func TestPrototypesGoWithTheWeights(t *testing.T) {
	m := residualNetwork()
	givePrototypes(t, m, randomSamples(m, 1))
	for _, changed := range []*graph.Model{m.Clone(), must(Unmarshal(must(Marshal(m, Options{Embedding: true}))))} {
		changed.Head().Weight.Floats[1] += 1e-3
		data := must(Marshal(changed, Options{}))
		if noveltyOf(t, changed, 1)[0] != 0 || len(outputsOf(data)) != 1 ||
			must(Unmarshal(data)).Metadata[graph.PrototypesKey] != "" {
			t.Error("stale prototypes survive")
		}
		_, err := Marshal(changed, Options{Embedding: true})
		wantError(t, err, "no prototypes")
	}
	for _, text := range []string{"{", "{}", `{"scale":"AACAPw==","shift":"AACAPw==","levels":"AA==","radii":[0]}`} {
		m.Metadata[graph.PrototypesKey] = text
		_, err := must(builder.Compile(m, builder.RunOptions{})).ClassifyAll(t.Context(), noise(m, 1))
		wantError(t, err, graph.PrototypesKey, "damaged")
	}
}
