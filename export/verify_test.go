package export

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func residualNetwork() *graph.Model {
	c := newChain(3, 8, 8).conv(4, 3, 1, 1).competitive().relu()
	skip := c.Output
	c.conv(4, 3, 1, 1).norm().add("Add", nil, skip).relu()
	return c.globalPool().flatten().dense(3).Model
}

func built(arch string) *graph.Model {
	return must(builder.Build(must(builder.Parse(arch)),
		builder.Options{Shape: []int{3, 11, 11}, Classes: []string{"a", "b", "c"}}))
}

// networks returns a model of each kind that can be built, and how it is checked.
func networks() map[*graph.Model]Method {
	standardised := smallNetwork()
	standardised.Input.Scale, standardised.Input.Mean, standardised.Input.Deviation = 255, []float32{90, 120, 150},
		[]float32{200}
	unequal := newChain(1, 6, 6).conv(2, 2, 1, 0).relu()
	unequal.Nodes[0].Attrs["pads"], unequal.shape = []int{0, 0, 1, 1}, []int{2, 6, 6}
	return map[*graph.Model]Method{
		paperNetwork(25):  OnnxGo,
		paperNetwork(100): OnnxGo,
		smallNetwork():    OnnxGo,
		standardised:      OnnxGo,
		residualNetwork(): OnnxGo,

		built("conv4k3same,bn,relu,maxpool3s2p1,conv6k3s2p1,relu,dropout0.3,dense8,bn,relu"): OnnxGo,

		built("conv4k3x5same,relu,maxpool2same"): Reimport,
		unequal.flatten().dense(2).Model:         Reimport,
		newChain(3, 9, 9).conv(5, 3, 2, 1).competitive().relu().pool("AveragePool",
			2).flatten().dense(4).Model: Reimport,
		newChain(2, 30).perChannel("Add", -1, 0).conv(4, 5, 2, 2).competitive().relu().pool("MaxPool",
			2).flatten().dense(3).Model: Reimport,
	}
}

func TestVerify(t *testing.T) {
	for m, method := range networks() {
		for _, opts := range []Options{{}, {Probabilities: true}} {
			path := save(t, must(Marshal(m, opts)))
			if check, err := Verify(t.Context(), path, m); err != nil || check.Method != method {
				t.Errorf("%s, %+v: %v, %v; want %s", ops(m), opts, check, err, method)
			}
			other := m.Clone()
			other.Tensors[other.Head().Input(2)].Floats[1] += 0.02
			_, err := Verify(t.Context(), path, other)
			wantError(t, err, path, "does not match", string(method))
		}
	}
}

func TestVerifyModelThatCannotRun(t *testing.T) {
	m := load(verbatim(newChain(1, 4, 4).conv(2, 3, 1, 0).add("Mystery", nil), []int{1, 1, 4, 4}, nil))
	path := save(t, must(Marshal(m, Options{})))
	if check, err := Verify(t.Context(), path, m); err != nil || check != (Check{Method: StoredWeights}) {
		t.Errorf("%v, %v", check, err)
	}
	m.Layers()[0].Weight.Floats[3] += 0.01
	_, err := Verify(t.Context(), path, m)
	wantError(t, err, "does not match")
}

func TestVerifyForeignModels(t *testing.T) {
	for _, f := range foreignModels {
		m := readShared(t, f.file)
		m.Layers()[0].Weight.Floats[0] += 0.123
		check, err := Verify(t.Context(), save(t, must(Marshal(m, Options{}))), m)
		if err != nil {
			t.Error(err)
		}
		t.Log(f.file, check)
	}
}

func TestSmallNetworksAlwaysRunInOnnxGo(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		number := func(low, high int) int { return rapid.IntRange(low, high).Draw(r, "number") }
		c := newChain(number(1, 3), number(1, 9), number(1, 9))
		maybe := func(steps ...func() *chain) {
			for _, step := range steps {
				if number(0, 1) == 1 {
					step()
				}
			}
		}
		maybe(func() *chain { return c.perChannel("Add", -1, 0) })
		for range number(0, 3) {
			pad := number(0, 2)
			c.conv(number(1, 4), number(1, min(5, c.shape[1]+2*pad, c.shape[2]+2*pad)), number(1, 2), pad)
			maybe(c.competitive, c.norm, c.relu, c.dropout, func() *chain {
				skip := c.Output
				return c.conv(c.shape[0], 3, 1, 1).add("Add", nil, skip)
			}, func() *chain {
				size := number(1, min(3, c.shape[1], c.shape[2]))
				return c.add("MaxPool", c.window(size, number(1, 3), number(0, size/2)))
			})
		}
		maybe(c.globalPool)
		c.flatten()
		for range number(0, 2) {
			c.dense(number(1, 4))
			maybe(c.competitive, c.norm, c.relu, c.dropout)
		}
		c.dense(number(2, 4))
		data := must(Marshal(c.Model, Options{Probabilities: number(0, 1) == 1}))
		if check, err := Verify(t.Context(), save(t, data), c.Model); err != nil || check.Method != OnnxGo {
			_, cause := runOnnxGo(must(Unmarshal(data)), randomSamples(c.Model, verifiedSamples))
			r.Fatal(ops(c.Model), check, err, cause)
		}
	})
}

func TestRuntimesMatchOurLogits(t *testing.T) {
	var jobs []job
	var names []string
	var wanted [][]float32
	for m, method := range networks() {
		data := must(Marshal(m, Options{}))
		read := must(Unmarshal(data))
		for _, batch := range []int{1, 7} {
			samples := randomSamples(m, batch)
			name, want := fmt.Sprintf("%s at batch %d", ops(m), batch), must(run(t.Context(), m, samples))
			if method == OnnxGo {
				wantWithin(t, "onnx-go, "+name, must(runOnnxGo(read, samples)), want)
			}
			input := channelsFirst(read.Input, samples)
			jobs = append(jobs, job{Path: save(t, data), Shape: input.Shape, Input: input.Floats, Check: true})
			names, wanted = append(names, name), append(wanted, want)
		}
	}
	for i, got := range runJobs(t, jobs...) {
		wantWithin(t, "ONNX Runtime, "+names[i], got, wanted[i])
	}
}

// wantWithin holds logits to an absolute 1e-4.
func wantWithin(t *testing.T, what string, got, want []float32) {
	t.Helper()
	difference, scale := compare(got, want)
	if t.Logf("%.2g %s", difference, what); !(difference <= 1e-4) || scale < 0.01 {
		t.Errorf("%s: logits of size %g differ by %g", what, scale, difference)
	}
}

func TestProbabilitiesOfAnImportedModel(t *testing.T) {
	m := load(fileOf(smallNetwork()))
	samples := randomSamples(m, 2)
	input, want := channelsFirst(m.Input, samples), must(run(t.Context(), m, samples))
	toProbabilities(want, 3)
	path := save(t, must(Marshal(m, Options{Probabilities: true})))
	wantWithin(t, "probabilities", runJobs(t, job{Path: path, Shape: input.Shape, Input: input.Floats, Check: true})[0],
		want)
}

func TestGainAddedToAnImportedModelIsFolded(t *testing.T) {
	m := load(verbatim(newChain(1, 4, 4).conv(2, 3, 1, 0).relu().flatten().dense(2), []int{0, 1, 4, 4}, []int{0, 2}))
	conv, result := m.Nodes[0], m.Nodes[0].Output()
	conv.Outputs[0] = "before gain"
	gain := m.AddTensor("gain", &graph.Tensor{Shape: []int{2, 1, 1}, Floats: []float32{2, 3}})
	mul := &graph.Node{Name: "gain", Op: "Mul", Inputs: []string{conv.Output(), gain}, Outputs: []string{result}}
	m.Nodes = append([]*graph.Node{conv, mul}, m.Nodes[1:]...)

	path := save(t, must(Marshal(m, Options{})))
	if check, err := Verify(t.Context(), path, m); err != nil || check.Method != OnnxGo {
		t.Errorf("%v, %v", check, err)
	}
	if read := must(ReadFile(path)); ops(read) != "Conv Relu Flatten Gemm" || read.Nodes[0].Output() != result {
		t.Errorf("%s, with the first result %q", ops(read), read.Nodes[0].Output())
	}
}
