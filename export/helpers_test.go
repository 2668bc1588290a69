package export

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

// chain builds a model node by node, with random values in every tensor.
type chain struct {
	*graph.Model
	shape  []int
	random *rand.Rand
}

func newChain(shape ...int) *chain {
	in := graph.Input{Name: "x", Shape: shape, Signal: len(shape) == 2}
	m := &graph.Model{Opset: 13, Input: in, Output: "x", Tensors: map[string]*graph.Tensor{}}
	return &chain{m, slices.Clone(shape), rand.New(rand.NewPCG(1, 2))}
}

func (c *chain) tensor(role graph.Role, low, high float32, shape ...int) string {
	t := graph.NewTensor(role, shape...)
	for i := range t.Floats {
		t.Floats[i] = low + (high-low)*c.random.Float32()
	}
	return c.AddTensor(fmt.Sprint("t", len(c.Tensors)), t)
}

func (c *chain) add(op string, attrs graph.Attrs, inputs ...string) *chain {
	name := fmt.Sprint(strings.ToLower(op), len(c.Nodes))
	c.Nodes = append(c.Nodes, &graph.Node{
		Name: name, Op: op, Attrs: graph.Attrs{}, Inputs: append([]string{c.Output}, inputs...),
		Outputs: []string{name + ".out"},
	})
	if attrs != nil {
		c.Nodes[len(c.Nodes)-1].Attrs = attrs
	}
	c.Output = name + ".out"
	return c
}

func (c *chain) layer(op string, attrs graph.Attrs, shape ...int) *chain {
	bound := float32(math.Sqrt(3 / float64(graph.Size(shape[1:]))))
	c.shape[0] = shape[0]
	c.add(op, attrs, c.tensor(graph.Parameter, -bound, bound, shape...), c.tensor(graph.Parameter, -0.1, 0.3, shape[0]))
	n := c.Nodes[len(c.Nodes)-1]
	c.Rename(n.Input(1), n.Name+".weight")
	return c
}

// window returns the attributes of a sliding window, and applies it to the shape.
func (c *chain) window(size, stride, pad int) graph.Attrs {
	axes := len(c.shape) - 1
	for i := range axes {
		c.shape[i+1] = (c.shape[i+1]+2*pad-size)/stride + 1
	}
	each := func(v, n int) []int { return slices.Repeat([]int{v}, n) }
	return graph.Attrs{"kernel_shape": each(size, axes), "strides": each(stride, axes), "pads": each(pad, 2*axes)}
}

func (c *chain) conv(filters, size, stride, pad int) *chain {
	attrs := c.window(size, stride, pad)
	return c.layer("Conv", attrs, append([]int{filters, c.shape[0]}, attrs["kernel_shape"].([]int)...)...)
}

func (c *chain) dense(units int) *chain {
	return c.layer("Gemm", graph.Attrs{"transB": 1}, units, c.shape[0])
}

func (c *chain) relu() *chain                    { return c.add("Relu", nil) }
func (c *chain) pool(op string, size int) *chain { return c.add(op, c.window(size, size, 0)) }
func (c *chain) dropout() *chain {
	return c.add("Dropout", nil, c.tensor(graph.Constant, 0.25, 0.25))
}

func (c *chain) globalPool() *chain {
	c.shape = []int{c.shape[0], 1, 1}
	return c.add("GlobalAveragePool", nil)
}

func (c *chain) flatten() *chain {
	c.shape = []int{graph.Size(c.shape)}
	return c.add("Flatten", graph.Attrs{"axis": 1})
}

func (c *chain) norm() *chain {
	n := c.shape[0]
	return c.add("BatchNormalization", graph.Attrs{"epsilon": float32(0.01)},
		c.tensor(graph.Parameter, 0.5, 1.5, n), c.tensor(graph.Parameter, -0.2, 0.2, n),
		c.tensor(graph.Statistic, -0.2, 0.2, n), c.tensor(graph.Statistic, 0.5, 2, n))
}

func (c *chain) perChannel(op string, low, high float32) *chain {
	shape := slices.Repeat([]int{1}, len(c.shape))
	shape[0] = c.shape[0]
	return c.add(op, nil, c.tensor(graph.Constant, low, high, shape...))
}

// competitive gives the last layer unit filters and a gain.
func (c *chain) competitive() *chain {
	layers := c.Layers()
	w := layers[len(layers)-1].Weight
	for filter := range slices.Chunk(w.Floats, len(w.Floats)/w.Shape[0]) {
		var squares float64
		for _, v := range filter {
			squares += float64(v * v)
		}
		for i := range filter {
			filter[i] /= float32(math.Sqrt(squares))
		}
	}
	w.FilterNorm = 1
	return c.perChannel("Mul", 0.5, 2)
}

func paperNetwork(filters int) *graph.Model {
	return newChain(1, 28, 28).conv(filters, 5, 1, 0).competitive().relu().pool("MaxPool", 2).
		conv(50, 5, 1, 0).relu().pool("MaxPool", 2).flatten().dense(100).relu().dense(10).Model
}

// smallNetwork has every kind of node that onnx-go can run.
func smallNetwork() *graph.Model {
	m := newChain(3, 10, 10).perChannel("Add", -0.6, -0.4).perChannel("Mul", 2, 4).
		conv(4, 3, 1, 1).competitive().relu().pool("MaxPool", 2).
		conv(7, 3, 1, 0).competitive().norm().relu().dropout().flatten().
		dense(7).competitive().relu().dense(6).norm().relu().dense(3).Model
	m.Classes = []string{"cat", `"dog", <b>`, "été"}
	m.Metadata = map[string]string{"recipe": "whitened", "seed": "1"}
	return m
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ops(m *graph.Model) string {
	var names []string
	for _, n := range m.Nodes {
		names = append(names, n.Op)
	}
	return strings.Join(names, " ")
}

func save(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.onnx")
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func fileOf(m *graph.Model) *onnxpb.ModelProto {
	return must(onnxpb.Decode(must(Marshal(m, Options{}))))
}

func wantError(t testing.TB, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got error %v, want one with %q", err, phrase)
		}
	}
}

// job asks ONNX Runtime for a value, by default the first output. Input is
// repeated to fill Shape. Check runs onnx.checker first.
type job struct {
	Path, Value string
	Shape       []int
	Input       []float32
	Check       bool
}

func runJobs(t *testing.T, jobs ...job) [][]float32 {
	t.Helper()
	var results [][]float32
	if err := json.Unmarshal(testenv.Python(t, "onnx_run.py", save(t, must(json.Marshal(jobs)))),
		&results); err != nil {
		t.Fatal(err)
	}
	return results
}

func wantClose(t testing.TB, what string, got, want []float32, tolerance float64) {
	t.Helper()
	if difference, scale := compare(got, want); !(difference <= tolerance*max(scale, 1)) || scale == 0 {
		t.Errorf("%s: %d values differ by %g from %d of size %g", what, len(got), difference, len(want), scale)
	}
}
