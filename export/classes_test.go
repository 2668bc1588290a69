package export

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// foreign returns a model's file as another tool would have written it, with the named outputs.
func foreign(m *graph.Model, metadata map[string]string, outputs ...string) []byte {
	file := must(encodeGraph(m, tensorsInUse(m)))
	file.Graph.Input = []*onnxpb.ValueInfoProto{declareBatch(m.Input.Name, m.Input.Shape)}
	for _, name := range append(outputs, m.Output) {
		file.Graph.Output = append(file.Graph.Output, declareBatch(name, must(sampleShapes(m))[name]))
	}
	for key, value := range metadata {
		file.MetadataProps = append(file.MetadataProps, &onnxpb.StringStringEntryProto{Key: &key, Value: &value})
	}
	return must(file.Marshal())
}

func trunk() *chain { return newChain(3, 6, 6).conv(4, 3, 1, 0).relu().flatten() }

func TestProbabilitiesAreThoseOfTheFile(t *testing.T) {
	softmax := func() *chain { return trunk().dense(3).add("Softmax", nil) }
	scaled := softmax()
	for name, c := range map[string]*chain{
		"softmax":       softmax(),
		"twice":         softmax().add("Softmax", nil),
		"percent":       scaled.add("Mul", nil, scaled.tensor(graph.Constant, 100, 100)),
		"class weights": softmax().perChannel("Mul", 0.1, 9),
		"floor":         softmax().perChannel("Add", 0.1, 0.4),
		"one sigmoid":   trunk().dense(1).add("Sigmoid", nil),
	} {
		m, samples := must(Unmarshal(foreign(c.Model, nil))), randomSamples(c.Model, 1)
		want, got := must(run(t.Context(), c.Model, samples)), must(run(t.Context(), m, samples))
		if len(want) == 1 {
			want = []float32{1 - want[0], want[0]}
		}
		toProbabilities(got, len(got))
		var sum float32
		for _, p := range want {
			sum += p
		}
		for i := range want {
			want[i] /= sum
		}
		wantClose(t, name, got, want, 1e-5)
		if again := must(onnxpb.Decode(must(Marshal(m, Options{Probabilities: true})))); len(again.Graph.Node) != len(
			c.Nodes) {
			t.Errorf("%s: %d nodes are written back as %d", name, len(c.Nodes), len(again.Graph.Node))
		}
	}
}

func TestAnEmbeddingIsNotTheLogits(t *testing.T) {
	c := trunk().dense(16)
	embedding := c.Output
	m := must(Unmarshal(foreign(c.relu().dense(3).Model, nil, embedding)))
	if m.Output != c.Output {
		t.Fatalf("the logits are %s", m.Output)
	}
	// A head put in the embedding's place breaks the rest of the file.
	m.Output = embedding
	head := m.Head()
	*head.Weight, *m.Tensors[head.Input(2)] = *graph.NewTensor(graph.Parameter, 2, 64),
		*graph.NewTensor(graph.Parameter, 2)
	if _, err := Save(t.Context(), filepath.Join(t.TempDir(), "m.onnx"), m, Options{}); err == nil {
		t.Error("a file that does not run was saved")
	}
}

func TestClassesBesideTheModel(t *testing.T) {
	path := save(t, foreign(trunk().dense(3).Model, nil))
	for _, list := range []string{"fox\ncat\ndog\n", "\ufefffox\r\n\r\ncat\r\ndog", "0 fox\n1 cat\n2 dog\n",
		"1: cat\n0: fox\n2: dog"} {
		must(0, os.WriteFile(filepath.Join(filepath.Dir(path), "labels.txt"), []byte(list), 0o644))
		if got := must(ReadFile(path)).Classes; !slices.Equal(got, []string{"fox", "cat", "dog"}) {
			t.Errorf("%q gives %q", list, got)
		}
	}
}

func TestMetadataIsHonouredAndKeptTrue(t *testing.T) {
	m := must(Unmarshal(foreign(trunk().dense(2).Model, map[string]string{
		"author": "Ultralytics", "task": "classify", "names": "{0: 'a', 1: 'b'}", rangeKey: "NominalRange_16_235"})))
	if scale, shift, _ := m.Input.Affine(); !m.Input.Crop || scale[0] != 219 || shift[0] != 16 {
		t.Errorf("the input is %+v", m.Input)
	}
	m.Classes, m.Input.Scale, m.Input.Mean = []string{"cat", "dog"}, 255, nil
	if got := metadataOf(fileOf(m)); got["names"] != `{0: "cat", 1: "dog"}` || got[rangeKey] != "NominalRange_0_255" {
		t.Errorf("the metadata is %q", got)
	}
	if m.Input.Deviation = []float32{3}; metadataOf(fileOf(m))[rangeKey] != "" {
		t.Error("a range that is no longer true stays")
	}
}

func TestSaveReplacesOnlyItsOwn(t *testing.T) {
	for _, content := range [][]byte{[]byte("PK data"), foreign(trunk().dense(2).Model, nil)} {
		path := save(t, content)
		_, err := Save(t.Context(), path, smallNetwork(), Options{})
		if wantError(t, err, "--force"); !bytes.Equal(must(os.ReadFile(path)), content) {
			t.Error("the file was changed")
		}
		must(Save(t.Context(), path, smallNetwork(), Options{Force: true}))
		must(Save(t.Context(), path, smallNetwork(), Options{}))
	}
}

func TestEachSigmoidIsItsClassesProbability(t *testing.T) {
	c := trunk().dense(3).add("Sigmoid", nil)
	set := dataset.New(&dataset.Floats{Values: randomSamples(c.Model, 1), Size: 108}, c.Input.Shape, nil, nil)
	network := must(builder.Compile(must(Unmarshal(foreign(c.Model, nil))), builder.RunOptions{}))
	got := must(network.ClassifyAll(t.Context(), set))[0].Probabilities
	wantClose(t, "sigmoids", []float32{got["0"], got["1"], got["2"]},
		must(run(t.Context(), c.Model, randomSamples(c.Model, 1))), 1e-6)
}

func TestANewHeadGivesARowOfProbabilities(t *testing.T) {
	squeezed, reshaped := trunk().dense(1), trunk().dense(1)
	integers := func(c *chain, v int64) string {
		return c.AddTensor("operand", &graph.Tensor{Shape: []int{1}, Ints: []int64{v}})
	}
	for name, c := range map[string]*chain{
		"squeezed": squeezed.add("Squeeze", nil, integers(squeezed, 1)),
		"reshaped": reshaped.add("Reshape", nil, integers(reshaped, -1)),
		"several":  trunk().dense(2),
	} {
		m := must(Unmarshal(foreign(c.add("Sigmoid", nil).Model, nil)))
		must(0, m.ReplaceHead([]string{"a", "b", "c"}, 0))
		must(Save(t.Context(), filepath.Join(t.TempDir(), "m.onnx"), m, Options{}))
		g := fileOf(m).Graph
		if shape := declaredShape(g.Output[0]); !slices.Equal(shape, []int{0, 3}) ||
			g.Node[len(g.Node)-1].GetOpType() != "Softmax" {
			t.Errorf("%s ends in %s of shape %v", name, g.Node[len(g.Node)-1].GetOpType(), shape)
		}
	}
}
