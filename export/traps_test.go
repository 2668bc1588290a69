package export

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
	"github.com/wtaonnx/wtaonnx/internal/text"
)

// verbatim encodes a chain as another exporter would: nothing is rewritten.
func verbatim(c *chain, input, output []int) *onnxpb.ModelProto {
	file := must(encodeGraph(c.Model, tensorsInUse(c.Model)))
	file.Graph.Input = append(file.Graph.Input, declare("x", onnxpb.TensorProto_FLOAT, dimensions(input)))
	file.Graph.Output = append(file.Graph.Output, declare(c.Output, onnxpb.TensorProto_FLOAT, dimensions(output)))
	return file
}

func load(file *onnxpb.ModelProto) *graph.Model { return must(Unmarshal(must(file.Marshal()))) }

// derived appends a node that computes a value from tensors.
func (c *chain) derived(op string, attrs graph.Attrs, inputs ...string) string {
	output := c.Output
	c.Output = inputs[0]
	c.add(op, attrs, inputs[1:]...)
	output, c.Output = c.Output, output
	return output
}

func (c *chain) ints(values ...int64) string {
	return c.AddTensor("ints", &graph.Tensor{Shape: []int{len(values)}, Ints: values})
}

func TestSharedWeightsAreSeparated(t *testing.T) {
	c := newChain(2, 3, 3)
	w := c.tensor(graph.Parameter, -1, 1, 2, 2, 1, 1)
	alias := c.derived("Identity", nil, w)
	c.add("Conv", nil, w).add("Conv", nil, alias).add("Conv", nil, c.derived("Identity", nil, alias)).add("Conv", nil,
		w)
	file := verbatim(c, []int{1, 2, 3, 3}, []int{1, 2, 3, 3})
	file.IrVersion = new(int64(3))
	file.Graph.Input = append(file.Graph.Input, declare(w, onnxpb.TensorProto_FLOAT, dimensions([]int{2, 2, 1, 1})))
	source := load(file)

	// Doubling any set of layers doubles the result once for each.
	var jobs []job
	for set := range 16 {
		m := source.Clone()
		for i, l := range m.Layers() {
			for j := range l.Weight.Floats {
				l.Weight.Floats[j] *= float32(1 + set>>i&1)
			}
		}
		data := must(Marshal(m, Options{}))
		for i, l := range must(Unmarshal(data)).Layers() {
			if !reflect.DeepEqual(l.Weight, m.Layers()[i].Weight) {
				t.Errorf("after changing layers %04b, layer %d has %v", set, i, l.Weight.Floats)
			}
		}
		j := sampleJob(save(t, data), m, "")
		j.Check = true
		jobs = append(jobs, j)
	}
	results := runJobs(t, jobs...)
	for set, got := range results {
		for i := range 4 {
			for j := range got {
				got[j] /= float32(1 + set>>i&1)
			}
		}
		wantClose(t, "doubled layers", got, results[0], 1e-6)
	}
}

func TestWeightsGoBackToTheirTypeAndPlace(t *testing.T) {
	for _, elements := range []onnxpb.TensorProto_DataType{onnxpb.TensorProto_FLOAT16, onnxpb.TensorProto_BFLOAT16,
		onnxpb.TensorProto_DOUBLE} {
		c := newChain(3)
		w := c.derived("Cast", graph.Attrs{"to": 1}, "stored")
		w = c.derived("Transpose", graph.Attrs{"perm": []int{1, 2, 0}}, w)
		file := verbatim(c.add("MatMul", nil, c.derived("Reshape", nil, w, c.ints(-1, 2))), []int{1, 3}, []int{1, 2})
		stored := &onnxpb.TensorProto{DataType: new(int32(elements)), Dims: []int64{2, 3, 1}, Int32Data: []int32{0}}
		if elements == onnxpb.TensorProto_DOUBLE {
			stored.Int32Data, stored.DoubleData = nil, []float64{0}
		}
		must(0, stored.SetFloats([]float32{1, 2, 3, 4, 5, 6}))
		value := &onnxpb.AttributeProto{Name: new("value"), Type: new(onnxpb.AttributeProto_TENSOR), T: stored}
		file.Graph.Node = append(file.Graph.Node,
			&onnxpb.NodeProto{OpType: new("Constant"), Output: []string{"stored"},
				Attribute: []*onnxpb.AttributeProto{value}})

		m := load(file)
		weight := m.Layers()[0].Weight
		if ops(m) != "MatMul" || !slices.Equal(weight.Floats, []float32{1, 4, 2, 5, 3, 6}) {
			t.Fatalf("%s: %s with %v", elements, ops(m), weight)
		}
		weight.Floats[1] = -0.5
		must(0, stored.SetFloats([]float32{1, 2, 3, -0.5, 5, 6}))
		if got := fileOf(m).Graph; stored.RawData != nil ||
			!bytes.Equal(must(got.Marshal()), must(file.Graph.Marshal())) {
			t.Errorf("%s: the graph became %v", elements, got)
		}
		if weight.Floats[1] = 1e6; elements == onnxpb.TensorProto_FLOAT16 {
			_, err := Marshal(m, Options{})
			wantError(t, err, "too large for float16")
		}
	}
}

func TestUntidyFileIsAcceptedAndSurvives(t *testing.T) {
	c := newChain(3, 6, 6).perChannel("Sub", 0, 1)
	c.add("Conv", nil, c.tensor(graph.Parameter, -1, 1, 3, 3, 1, 1)).perChannel("Add", 0, 1).norm().perChannel("Add", 0,
		1)
	file := verbatim(c.add("Mystery", graph.Attrs{"body": onnxpb.AttributeProto_GRAPH}).add("Softmax", nil),
		[]int{0, 3, 6, 6}, nil)
	unknown := []byte{0xc2, 0x3e, 2, 'h', 'i'} // field 1000
	g := file.Graph
	for _, n := range g.Node {
		n.Name, n.Domain, n.XXX_unrecognized = nil, new("ai.onnx"), unknown
	}
	g.Node[5].Domain = new("com.example")
	g.Node[0].Name, g.Node[2].Name = new("conv1"), new("conv1")
	slices.Reverse(g.Node)
	dimsOf(g.Input[0])[0].Value = &onnxpb.TensorShapeProto_Dimension_DimValue{DimValue: -1}
	file.OpsetImport = []*onnxpb.OperatorSetIdProto{{Domain: new("com.example"), Version: new(int64(99))},
		{Domain: new("ai.onnx"), Version: new(int64(11))}}
	file.XXX_unrecognized, g.XXX_unrecognized, g.Initializer[1].XXX_unrecognized = unknown, unknown, unknown

	m := load(file)
	var names []string
	var roles []graph.Role
	for _, n := range m.Nodes {
		names = append(names, n.Name)
	}
	for _, name := range tensorsInUse(m) {
		roles = append(roles, m.Tensors[name].Role)
	}
	if want := []string{"conv1", "conv2", "add1", "batchnormalization1", "add2", "mystery1",
		"softmax1"}; !slices.Equal(names, want) {
		t.Errorf("nodes %q, want %q", names, want)
	}
	if want := []graph.Role{graph.Constant, learned, learned, learned, learned, measured, measured,
		graph.Constant}; !slices.Equal(roles, want) {
		t.Errorf("roles %v, want %v", roles, want)
	}
	if m.Opset != 11 || m.Input.Batch != 0 || m.Producer(m.Output).Domain != "com.example" {
		t.Errorf("opset %d, input %+v, output %s", m.Opset, m.Input, m.Output)
	}
	wantCheckpointRestores(t, m)

	m.Layers()[0].Weight.Floats[0] = 7
	must(0, g.Initializer[1].SetFloats(m.Layers()[0].Weight.Floats))
	got := fileOf(m)
	if got.MetadataProps = nil; !bytes.Equal(must(got.Marshal()), must(file.Marshal())) {
		t.Errorf("the file became %v", got)
	}
}

func TestInputLayouts(t *testing.T) {
	transposed := func(perm ...int) func(*chain) {
		return func(c *chain) { c.add("Transpose", graph.Attrs{"perm": perm}) }
	}
	for name, test := range map[string]struct {
		declared, weight []int
		prepare          func(*chain)
		want             graph.Input
	}{
		"narrow image": {[]int{2, 8, 5, 3}, []int{2, 8, 1, 1}, nil, graph.Input{Shape: []int{8, 5, 3}, Batch: 2}},
		"no shape":     {nil, []int{2, 3, 1, 1}, nil, graph.Input{Shape: []int{3, 0, 0}}},
		"many bands": {[]int{0, 3, 3, 9}, []int{2, 9, 1, 1}, transposed(0, 3, 1, 2),
			graph.Input{Shape: []int{9, 3, 3}, ChannelsLast: true}},
		"signal": {[]int{0, 2, 50}, []int{2, 2, 3}, nil, graph.Input{Shape: []int{2, 50}, Signal: true}},
		"signal, last": {[]int{0, 50, 6}, []int{2, 6, 3}, transposed(0, 2, 1),
			graph.Input{Shape: []int{6, 50}, Signal: true, ChannelsLast: true}},
		"reshaped from last": {[]int{1, 6, 5, 1}, []int{2, 1, 1, 1}, func(c *chain) {
			c.add("Reshape", nil,
				c.ints(1, 1, 6, 5))
		}, graph.Input{Shape: []int{1, 6, 5}, Batch: 1, ChannelsLast: true}},
		"flat": {[]int{0, 30}, []int{2, 1, 1, 1},
			func(c *chain) { c.add("Reshape", nil, c.ints(-1, 1, 6, 5)) }, graph.Input{Shape: []int{1, 6, 5}}},
		"no channel axis": {[]int{0, 6, 5}, []int{2, 1, 1, 1}, func(c *chain) {
			transposed(0, 3, 1,
				2)(c.add("Unsqueeze", nil, c.ints(-1)))
		}, graph.Input{Shape: []int{1, 6, 5}, ChannelsLast: true}},
	} {
		c := newChain()
		if test.prepare != nil {
			test.prepare(c)
		}
		file := verbatim(c.add("Conv", nil, c.tensor(graph.Parameter, -1, 1, test.weight...)), test.declared, nil)
		m := load(file)
		if test.want.Name = "x"; !reflect.DeepEqual(m.Input, test.want) {
			t.Errorf("%s: input %+v, want %+v", name, m.Input, test.want)
		}
		if got := fileOf(m); !bytes.Equal(must(got.Graph.Marshal()), must(file.Graph.Marshal())) {
			t.Errorf("%s: the graph became %v", name, got.Graph)
		}
	}
}

func TestInputConventionIsRemembered(t *testing.T) {
	m := load(verbatim(newChain(3, 4, 4).conv(2, 1, 1, 0), []int{1, 3, 0, 0}, nil))
	m.Input.Shape, m.Input.BGR, m.Input.Scale, m.Input.Mean = []int{3, 20, 30}, true, 255, []float32{104, 117, 123}
	m.Input.Resizable = true
	if got := load(fileOf(m)).Input; !reflect.DeepEqual(got, m.Input) {
		t.Errorf("input %+v, want %+v", got, m.Input)
	}
}

func TestClassNamesInMetadata(t *testing.T) {
	for listed, want := range map[string][]string{
		`{0: 'cat', 1: "it's, a dog"}`: {"cat", "it's, a dog"},
		`{"1": "\u00e9", "0": "a"}`:    {"a", "é"},
		`['0', '1: b']`:                {"0", "1: b"},
		"cat, dog":                     {"cat", "dog"},
		"tench, Tinca\r\ngoldfish\r\n": {"tench, Tinca", "goldfish"},
		"one, too, many":               nil,
		`{0: 'a', 5: 'b'}`:             nil,
	} {
		file := verbatim(newChain(4).dense(2), []int{1, 4}, []int{1, 2})
		file.MetadataProps = []*onnxpb.StringStringEntryProto{{Key: new("names"), Value: &listed}}
		m := load(file)
		if !slices.Equal(m.Classes, want) {
			t.Errorf("%s gives %q, want %q", listed, m.Classes, want)
		}
		replaceHead(m)
		if now := metadataOf(fileOf(m))["names"]; want == nil && now != listed ||
			want != nil && !slices.Equal(text.List(now), m.Classes) {
			t.Errorf("%s: with a new head, it is %s", listed, now)
		}
	}
}

func TestNormIsNotBelievedOfRetrainedFilters(t *testing.T) {
	file := fileOf(paperNetwork(4))
	must(0, file.Graph.Initializer[0].SetFloats(slices.Repeat([]float32{0.5}, 100)))
	if norm := load(file).Layers()[0].Weight.FilterNorm; norm != 0 {
		t.Errorf("filters of norm 2.5 are held to %g", norm)
	}
}
