package engine_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/internal/engine"
	"github.com/wtaonnx/wtaonnx/builder/internal/op"
	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

const batch = 3

// job is a model with a batch of samples, as the Python scripts read it.
type job struct {
	Path, InputName, Value string
	Check                  bool
	Input                  []float32
	Shape                  []int
	Weights                []weight

	model   *graph.Model
	samples []float32 // channels last
}

type weight struct {
	Output   string
	Position int
	name     string
}

func must[T any](v T, err error) func(t *testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func newJob(t *testing.T, path string) job {
	m := must(export.ReadFile(path))(t)
	in := &m.Input
	in.Scale, in.Mean, in.BGR = 0, nil, false
	for i, d := range in.Shape {
		if d == 0 {
			in.Shape[i] = 48
		}
	}
	j := job{Path: path, InputName: in.Name, Value: m.Output, model: m, Shape: slices.Concat([]int{batch}, in.Shape)}
	r, channels, size := rand.New(rand.NewPCG(1, 2)), in.Shape[0], graph.Size(in.Shape)
	j.samples, j.Input = make([]float32, batch*size), make([]float32, batch*size)
	for i := range j.samples {
		j.samples[i] = r.Float32() * float32(1+i/size) / batch
		j.Input[i/size*size+i%channels*(size/channels)+i%size/channels] = j.samples[i]
	}
	if in.ChannelsLast {
		j.Input, j.Shape = j.samples, slices.Concat([]int{batch}, in.Shape[1:], in.Shape[:1])
	}
	for _, n := range m.Ancestors(m.Output) {
		for i, name := range n.Inputs {
			if w := m.Tensors[name]; w != nil && w.Role == graph.Parameter {
				j.Weights = append(j.Weights, weight{n.Output(), i, name})
			}
		}
	}
	return j
}

func python(t *testing.T, script string, jobs []job) []byte {
	path := filepath.Join(t.TempDir(), "jobs.json")
	if err := os.WriteFile(path, must(json.Marshal(jobs))(t), 0o600); err != nil {
		t.Fatal(err)
	}
	return testenv.Python(t, script, path)
}

// compareOutputs runs whole batches here, and each sample alone in ONNX Runtime.
func compareOutputs(t *testing.T, jobs []job) {
	var singles []job
	for _, j := range jobs {
		for sample := range slices.Chunk(j.Input, len(j.Input)/batch) {
			singles = append(singles,
				job{Path: j.Path, Value: j.Value, Input: sample, Shape: slices.Concat([]int{1}, j.Shape[1:])})
		}
	}
	var outputs [][]float32
	if err := json.Unmarshal(python(t, "onnx_run.py", singles), &outputs); err != nil {
		t.Fatal(err)
	}
	for i, j := range jobs {
		t.Run("outputs/"+filepath.Base(j.Path), func(t *testing.T) {
			tolerance := 1e-4
			if strings.Contains(j.Path, "fp16") {
				tolerance = 1e-2
			}
			if strings.Contains(j.Path, "yolox") {
				tolerance = 1e-3 // it amplifies rounding on noise
			}
			var cache op.Cache
			for _, n := range []int{1, batch} {
				r := must(engine.NewRunner(j.model, j.Value, op.Plain, n, parallel.New(2), &cache))(t)
				copy(r.Input, j.samples)
				if err := r.Run(); err != nil {
					t.Fatal(err)
				}
				if err := testenv.Close(r.Output, slices.Concat(outputs[i*batch:][:n]...), tolerance); err != nil {
					t.Errorf("batch %d: %v", n, err)
				}
			}
		})
	}
}

// gradients returns a copy of m that holds the gradients in place of the weights.
func gradients(t *testing.T, m *graph.Model, samples []float32) *graph.Model {
	m = m.Clone()
	for _, n := range m.Nodes {
		if n.Is("Dropout") {
			n.Op, n.Inputs, n.Attrs = "Identity", n.Inputs[:1], nil
		}
	}
	trainer := must(engine.NewTrainer(m, func(string) bool { return true }, nil, batch, 1, parallel.New(2)))(t)
	copy(trainer.Input, samples)
	classes := len(trainer.Targets) / batch
	for i := range batch {
		trainer.Targets[i*classes+i%classes] = 1
	}
	// The second step shows whether the first left anything behind.
	for step := range 2 {
		must(trainer.Run(step))(t)
	}
	trainer.Store(m, trainer.Grads)
	return m
}

func compareGradients(t *testing.T, jobs []job) {
	reference := bytes.NewReader(python(t, "onnx_gradients.py", jobs))
	for _, j := range jobs {
		want, total := make([][]float32, len(j.Weights)), 0.0
		for i, w := range j.Weights {
			want[i] = make([]float32, len(j.model.Tensors[w.name].Floats))
			if err := binary.Read(reference, binary.LittleEndian, want[i]); err != nil {
				t.Fatal(err)
			}
			total = math.Hypot(total, distance(want[i], make([]float32, len(want[i]))))
		}
		t.Run("gradients/"+filepath.Base(j.Path), func(t *testing.T) {
			got, worst := gradients(t, j.model, j.samples), 0.0
			for i, w := range j.Weights {
				// Rounding moves a few values across a ReLU's kink, so this compares
				// norms. The floor is for gradients that a normalisation cancels.
				scale := distance(want[i], make([]float32, len(want[i]))) + 1e-3*total
				relative := distance(got.Tensors[w.name].Floats, want[i]) / scale
				if worst = max(worst, relative); !(relative < 2e-2) {
					t.Errorf("%s is off by %.2g of its norm", w.name, relative)
				}
			}
			t.Logf("the worst of %d gradients is off by %.1e of its norm", len(j.Weights), worst)
		})
	}
}

func distance(a, b []float32) float64 {
	sum := 0.0
	for i := range a {
		sum += float64(a[i]-b[i]) * float64(a[i]-b[i])
	}
	return math.Sqrt(sum)
}

func TestSharedModels(t *testing.T) {
	t.Parallel()
	var jobs []job
	for _, name := range []string{
		"torch1.7_yolox_nano_focus", // a detector, so it is only run
		"caffe2_squeezenet_fp16", "cntk_mnist-8", "keras2onnx_mnist", "paddle_ppocr_cls", "tf2onnx1.11_cifar",
		"tf2onnx1.14_mobilenetv2",
		"tf2onnx1.5_taxinet", "torch0.4_cifar", "torch2.0_mnist", "torch2.7_external/mnist",
		"winmltools_mnist_imagescaler",
	} {
		jobs = append(jobs, newJob(t, testenv.Shared(t, "onnx", name+".onnx")))
	}
	compareOutputs(t, jobs)
	compareGradients(t, jobs[1:])
}

// TestTorchvision exports narrow networks, or takes those in the folder that
// WTAONNX_TORCHVISION names, such as the full ones from the same script.
func TestTorchvision(t *testing.T) {
	t.Parallel()
	folder := os.Getenv("WTAONNX_TORCHVISION")
	if folder == "" {
		folder = t.TempDir()
		testenv.Python(t, "torchvision_export.py", folder)
	}
	var jobs []job
	for _, path := range must(filepath.Glob(filepath.Join(folder, "*.onnx")))(t) {
		jobs = append(jobs, newJob(t, path))
	}
	if len(jobs) == 0 {
		t.Fatalf("no models in %s", folder)
	}
	compareOutputs(t, jobs)
	compareGradients(t, jobs)
}
