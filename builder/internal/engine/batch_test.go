package engine

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/internal/op"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

// sketch writes a small model of samples of shape 3×4×4, node by node.
type sketch struct {
	*graph.Model
	random *rand.Rand
}

func newSketch(written int) sketch {
	input := graph.Input{Name: "x", Shape: []int{3, 4, 4}, Batch: written}
	return sketch{&graph.Model{Opset: 18, Input: input, Tensors: map[string]*graph.Tensor{}},
		rand.New(rand.NewPCG(3, 4))}
}

func (s sketch) store(t *graph.Tensor) string {
	name := s.FreshName("tensor")
	s.Tensors[name] = t
	return name
}

func (s sketch) weight(shape ...int) string {
	return s.store(&graph.Tensor{Shape: shape, Floats: normals(s.random, graph.Size(shape)), Role: graph.Parameter})
}

func (s sketch) list(values ...int64) string {
	return s.store(&graph.Tensor{Shape: []int{len(values)}, Ints: values})
}

func (s sketch) node(operator string, attrs graph.Attrs, inputs ...string) string {
	s.Output = s.FreshName(strings.ToLower(operator))
	s.Nodes = append(s.Nodes, &graph.Node{Name: s.Output, Op: operator, Attrs: attrs, Inputs: inputs,
		Outputs: []string{s.Output}})
	return s.Output
}

func (s sketch) conv(x string) string { return s.node("Conv", nil, x, s.weight(3, 3, 1, 1)) }

func (s sketch) head(x string, inputs int) { s.node("MatMul", nil, x, s.weight(inputs, 5)) }

func (s sketch) run(t *testing.T, samples []float32) []float32 {
	t.Helper()
	r, err := NewRunner(s.Model, s.Output, op.Plain, len(samples)/48, parallel.New(2), nil)
	if err == nil {
		copy(r.Input, samples)
		err = r.Run()
	}
	if err != nil {
		t.Fatal(err)
	}
	return r.Output
}

func everything(string) bool { return true }

// checkTraining compares each weight's gradient with the change of the loss
// along it, and returns the logits.
func (s sketch) checkTraining(t *testing.T, samples []float32) []float32 {
	t.Helper()
	trainer, err := NewTrainer(s.Model, everything, nil, len(samples)/48, 1, parallel.New(1))
	if err != nil {
		t.Fatal(err)
	}
	copy(trainer.Input, samples)
	for i := range len(samples) / 48 {
		trainer.Targets[i*5+i%5] = 1
	}
	loss := func() float32 {
		loss, err := trainer.Run(0)
		if err != nil {
			t.Fatal(err)
		}
		return loss
	}
	loss()
	logits, grads := slices.Clone(trainer.Logits), slices.Clone(trainer.Grads)
	for _, p := range trainer.Parameters {
		var slopes []float32
		for i := p.Lo; i < p.Hi; i++ {
			const step = 2e-3
			w := trainer.Values[i]
			trainer.Values[i] = w + step
			above := loss()
			trainer.Values[i] = w - step
			slopes, trainer.Values[i] = append(slopes, (above-loss())/(2*step)), w
		}
		if err := testenv.Close(grads[p.Lo:p.Hi], slopes, 2e-2); err != nil {
			t.Errorf("gradient of %s: %v", p.Name, err)
		}
	}
	return logits
}

// inTurns runs samples at the batch size that the graph is written for.
func (s sketch) inTurns(t *testing.T, samples []float32) (outputs []float32) {
	size := 48 * writtenBatch(s.Model)
	for turn := range slices.Chunk(samples, size) {
		outputs = append(outputs,
			s.run(t, append(slices.Clone(turn), make([]float32, size-len(turn))...))[:len(turn)/48*5]...)
	}
	return outputs
}

func TestAnyBatchSize(t *testing.T) {
	for name, c := range map[string]struct {
		written int
		write   func(s sketch)
	}{
		"constant 1": {1,
			func(s sketch) { s.head(s.node("Reshape", nil, s.conv("x"), s.list(1, 48)), 48) }},
		"declared free, written as 1": {0,
			func(s sketch) { s.head(s.node("Reshape", nil, s.conv("x"), s.list(1, -1)), 48) }},
		"constant 4": {4,
			func(s sketch) { s.head(s.node("Reshape", nil, s.conv("x"), s.list(4, 48)), 48) }},
		"shape of a value that nothing else reads": {0, func(s sketch) {
			batch := s.node("Slice", nil, s.node("Shape", nil, s.node("Relu", nil, "x")), s.list(0), s.list(1))
			s.head(s.node("Reshape", nil, s.conv("x"), s.node("Concat", graph.Attrs{"axis": 0}, batch, s.list(-1))), 48)
		}},
		"channels folded into the batch": {1, func(s sketch) {
			rows := s.node("Softmax", nil, s.node("Reshape", nil, s.conv("x"), s.list(3, 16)))
			s.head(s.node("Flatten", graph.Attrs{"axis": 0}, rows), 48)
		}},
		"squeeze and excite": {1, func(s sketch) {
			x := s.conv("x")
			gate := s.node("Sigmoid", nil, s.conv(s.node("GlobalAveragePool", nil, x)))
			s.head(s.node("Flatten", nil, s.node("Mul", nil, x, s.node("Expand", nil, gate, s.node("Shape", nil, x)))),
				48)
		}},
		"spatial attention": {2, func(s sketch) {
			x := s.conv("x")
			s.head(s.node("Flatten", nil, s.node("Mul", nil, x, s.node("ReduceMean", nil, x, s.list(1)))), 48)
		}},
		"one weight in two nodes": {0, func(s sketch) {
			w, b := s.weight(3, 3, 1, 1), s.weight(3)
			s.head(s.node("Flatten", nil, s.node("Conv", nil, s.node("Tanh", nil, s.node("Conv", nil, "x", w, b)), w,
				b)), 48)
		}},
		"one weight in two layouts": {0, func(s sketch) {
			w := s.weight(48, 5)
			codes := s.node("Tanh", nil, s.node("Gemm", nil, s.node("Flatten", nil, "x"), w))
			s.node("Gemm", graph.Attrs{"alpha": float32(0.1)}, s.node("Gemm", graph.Attrs{"transB": 1}, codes, w), w)
		}},
		"one value twice in a node": {0, func(s sketch) {
			x := s.node("Sigmoid", nil, s.conv("x"))
			square := s.node("Mul", nil, x, x)
			s.head(s.node("Flatten", nil, s.node("Add", nil, square, square)), 48)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSketch(c.written)
			c.write(s)
			before, samples := s.Clone(), normals(s.random, 3*48)
			want := s.inTurns(t, samples)
			for _, got := range [][]float32{s.run(t, samples), s.checkTraining(t, samples)} {
				if err := testenv.Close(got, want, 1e-5); err != nil {
					t.Error(err)
				}
			}
			if obstacles := Examine(s.Model).TrainingObstacles(); obstacles != nil {
				t.Error(obstacles)
			}
			if !reflect.DeepEqual(s.Model, before) {
				t.Error("the model has changed")
			}
		})
	}
}

func TestBatchThatCannotBeFreed(t *testing.T) {
	zero := graph.Attrs{"axis": 0}
	for culprit, write := range map[string]func(s sketch, rows string) string{
		"Softmax": func(s sketch, rows string) string { return s.node("Softmax", zero, rows) },
		"ReduceMean": func(s sketch, rows string) string {
			return s.node("Add", nil, rows, s.node("ReduceMean", nil, rows, s.list(0)))
		},
		"Transpose": func(s sketch, rows string) string {
			return s.node("Transpose", nil, s.node("Transpose", nil, rows))
		},
		"Add": func(s sketch, rows string) string {
			return s.node("Add", nil, rows, s.weight(writtenBatch(s.Model)*3, 16))
		},
		"Slice": func(s sketch, rows string) string {
			return s.node("Slice", nil, rows, s.list(-1), s.list(-100), s.list(0), s.list(-1))
		},
	} {
		for _, written := range []int{0, 2} {
			s := newSketch(written)
			s.head(s.node("Reshape", nil, write(s, s.node("Reshape", nil, s.conv("x"), s.list(-1, 16))),
				s.list(-1, 48)), 48)
			samples := normals(s.random, 3*48)
			if err := testenv.Close(s.run(t, samples), s.inTurns(t, samples), 1e-6); err != nil {
				t.Errorf("%s: %v", culprit, err)
			}
			e := Examine(s.Model)
			_, err := NewTrainer(s.Model, everything, nil, 3, 1, parallel.New(1))
			if err == nil || !strings.Contains(err.Error(), culprit) || e.Obstacles(s.Output) != nil ||
				len(e.TrainingObstacles()) != 1 {
				t.Errorf("%s: training gives %v, and the obstacles are %v and %v", culprit, err, e.Obstacles(s.Output),
					e.TrainingObstacles())
			}
		}
	}
}

func TestExamineListsEveryObstacle(t *testing.T) {
	s := newSketch(0)
	first := s.conv("x")
	odd := s.node("Relu", graph.Attrs{"slope": 1}, first)
	joined := s.node("Add", nil, s.conv(s.node("Einsum", nil, odd)), s.node("Add", nil, first, s.list(1)))
	s.node("Add", nil, s.node("LSTM", nil, joined), s.store(&graph.Tensor{Unsupported: "STRING"}))

	e := Examine(s.Model)
	var names []string
	for _, o := range e.Obstacles(s.Output) {
		if names = append(names, o.Node.Name); !errors.Is(o, op.ErrUnsupported) {
			t.Errorf("%v is not marked as unsupported", o)
		}
	}
	if want := []string{"relu", "einsum", "add", "lstm", "add_3"}; !slices.Equal(names, want) {
		t.Errorf("the obstacles are at %v, want %v", names, want)
	}
	if e.Obstacles(first) != nil || !slices.Equal(e.Shapes[first], []int{1, 3, 4, 4}) || e.Shapes[joined] != nil {
		t.Errorf("before the first obstacle: %v, with the shapes %v", e.Obstacles(first), e.Shapes)
	}

	s.Input.Shape = []int{3, 0, 0}
	if obstacles := Examine(s.Model).Obstacles(s.Output); len(obstacles) != 4 || obstacles[0].Node != nil {
		t.Errorf("with no input size, the obstacles are %v", obstacles)
	}
}
