package export

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func TestContract(t *testing.T) {
	m := smallNetwork()
	before := m.Clone()
	file := fileOf(m)
	if !reflect.DeepEqual(m, before) {
		t.Error("Marshal changed the model")
	}
	in, out := file.Graph.Input, file.Graph.Output
	if file.GetIrVersion() != 7 || opsetOf(file) != 13 || len(in) != 1 || len(out) != 1 ||
		in[0].GetName() != "image" || !slices.Equal(declaredShape(in[0]), []int{0, 3, 10, 10}) ||
		out[0].GetName() != "logits" || !slices.Equal(declaredShape(out[0]), []int{0, 3}) {
		t.Errorf("IR %d, opset %d, inputs %v, outputs %v", file.GetIrVersion(), opsetOf(file), in, out)
	}
	want := map[string]string{
		"recipe": "whitened", "seed": "1", formatKey: "1",
		classesKey: `["cat","\"dog\", \u003cb\u003e","été"]`,
		inputKey:   `{"name":"image","kind":"image","layout":"NCHW","shape":[3,10,10],"channel_order":"RGB","scale":1}`,
		competitiveKey: `[{"layer":"conv2","weight":"conv2.weight","norm":1},` +
			`{"layer":"conv6","weight":"conv6.weight","norm":1},` +
			`{"layer":"gemm12","weight":"gemm12.weight","norm":1}]`,
	}
	if got := metadataOf(file); !reflect.DeepEqual(got, want) {
		t.Errorf("metadata\n%v, want\n%v", got, want)
	}

	read := must(Unmarshal(must(file.Marshal())))
	if !slices.Equal(read.Classes, m.Classes) || !reflect.DeepEqual(read.Metadata, m.Metadata) ||
		read.Input.Scale != 1 {
		t.Errorf("read back %q, %v, %+v", read.Classes, read.Metadata, read.Input)
	}
	for i, l := range m.Layers()[:3] {
		if !reflect.DeepEqual(read.Layers()[i].Weight, l.Weight) {
			t.Errorf("the competitive filters of %s changed", l.Node)
		}
	}
}

func TestWhereGainsGo(t *testing.T) {
	start := func() *chain { return newChain(2, 8, 8).conv(4, 3, 1, 0).competitive() }
	residual := start().relu()
	skip := residual.Output
	for want, c := range map[string]*chain{
		"Conv BatchNormalization Relu":    start().norm().relu(),
		"Conv Relu BatchNormalization":    start().relu().norm(),
		"Conv Relu AveragePool Conv":      start().relu().pool("AveragePool", 2).conv(2, 3, 1, 1),
		"Conv Relu Flatten Gemm":          start().relu().dropout().flatten().dense(3),
		"Conv Mul Relu Conv Flatten Gemm": start().relu().conv(2, 3, 1, 0).competitive().flatten().dense(3),
		"Conv Mul Relu Conv Add":          residual.conv(4, 3, 1, 1).add("Add", nil, skip),
		"Conv Mul Add Conv":               start().perChannel("Add", 0, 1).conv(2, 1, 1, 0),
		"Conv Mul":                        start(),
		"Conv Mul Relu Conv Relu": newChain(2, 8, 8).conv(4, 3, 1, 0).perChannel("Mul", -1,
			-0.5).relu().conv(2, 1, 1, 0).relu(),
		"Flatten Gemm Relu Gemm":            newChain(1, 2, 2).flatten().dense(4).norm().relu().dense(2),
		"Flatten Gemm Mul Add Relu Flatten": newChain(1, 2, 2).flatten().dense(4).competitive().norm().relu().flatten(),
	} {
		if got := ops(must(Unmarshal(must(Marshal(c.Model, Options{}))))); got != want {
			t.Errorf("%s became %s, want %s", ops(c.Model), got, want)
		}
	}
}

func TestExportImportExportGivesTheSameBytes(t *testing.T) {
	signal := newChain(2, 16).conv(3, 5, 1, 0).competitive().relu().flatten().dense(2).Model
	for _, m := range []*graph.Model{paperNetwork(25), smallNetwork(), signal} {
		for _, opts := range []Options{{}, {Probabilities: true}} {
			first := must(Marshal(m, opts))
			read := must(Unmarshal(first))
			if !bytes.Equal(must(Marshal(m, opts)), first) || !bytes.Equal(must(Marshal(read, Options{})), first) {
				t.Errorf("%s, %+v: the bytes changed", ops(m), opts)
			}
			if read.Source = nil; !bytes.Equal(must(Marshal(read, opts)), first) {
				t.Errorf("%s, %+v: the model does not hold all that its file does", ops(m), opts)
			}
		}
	}
}

func TestCheckpointRestoresTheModel(t *testing.T) {
	m := smallNetwork()
	m.Classes[0] = "Latin-1 \xe9"
	m.Input.Scale, m.Input.Mean = 255, []float32{0.1, 1e-9, 3}
	m.Tensors["unused"] = &graph.Tensor{Shape: []int{2}, Ints: []int64{-1, math.MaxInt64}}
	m.Tensors["text"] = &graph.Tensor{Shape: []int{2}, Unsupported: "STRING"}
	wantCheckpointRestores(t, m)
}

func wantCheckpointRestores(t *testing.T, m *graph.Model) {
	t.Helper()
	if got := must(Unmarshal(must(Marshal(m, Options{Checkpoint: true})))); !reflect.DeepEqual(got, m) {
		t.Error("the checkpoint holds another model")
	}
}

func TestFailedWriteKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.onnx")
	if err := WriteFile(path, smallNetwork(), Options{}); err != nil {
		t.Fatal(err)
	}
	good := must(os.ReadFile(path))
	for phrase, spoil := range map[string]func(*graph.Model){
		"NaN":              func(m *graph.Model) { m.Tensors["conv2.weight"].Floats[0] = float32(math.NaN()) },
		"but 1 values":     func(m *graph.Model) { m.Tensors["conv2.weight"].Floats = []float32{1} },
		"conv2.weight":     func(m *graph.Model) { delete(m.Tensors, "conv2.weight") },
		"no node computes": func(m *graph.Model) { m.Output = "other" },
		"alpha":            func(m *graph.Model) { m.Nodes[0].Attrs["alpha"] = 0.5 },
		"reserved":         func(m *graph.Model) { m.Metadata[classesKey] = "" },
	} {
		m := smallNetwork()
		spoil(m)
		wantError(t, WriteFile(path, m, Options{}), path, phrase)
	}
	if !bytes.Equal(must(os.ReadFile(path)), good) || len(must(os.ReadDir(filepath.Dir(path)))) != 1 {
		t.Error("a failed write left traces")
	}
}
