package export

import (
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
	"github.com/wtaonnx/wtaonnx/wta/embedding"
)

// runExample runs, in a folder, the code block of docs/runtimes.md that starts
// with the given file name. It returns the lines printed.
func runExample(t *testing.T, folder, interpreter, name string, args ...string) []string {
	t.Helper()
	block := regexp.MustCompile("(?s)```\\w+\n((?:#|//) " + regexp.QuoteMeta(name) + "\n.*?)```")
	match := block.FindSubmatch(must(os.ReadFile("../docs/runtimes.md")))
	if match == nil {
		t.Fatalf("the docs have no example %s", name)
	}
	script := filepath.Join(folder, name)
	must(0, os.WriteFile(script, match[1], 0o644))
	cmd := exec.CommandContext(t.Context(), interpreter, append([]string{script}, args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "OMP_NUM_THREADS=1"), t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, out)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

// writePNG rounds a sample to 8 bits, in place, and saves it.
func writePNG(path string, shape []int, sample []float32) {
	channels, bounds := shape[0], image.Rect(0, 0, shape[2], shape[1])
	grey, colour := image.NewGray(bounds), image.NewRGBA(bounds)
	for i := range grey.Pix {
		var rgb [3]uint8
		for c := range channels {
			rgb[c] = uint8(math.Round(float64(255 * sample[i*channels+c])))
			sample[i*channels+c] = float32(rgb[c]) / 255
		}
		grey.Pix[i] = rgb[0]
		colour.SetRGBA(i%shape[2], i/shape[2], color.RGBA{rgb[0], rgb[1], rgb[2], 255})
	}
	must(0, os.MkdirAll(filepath.Dir(path), 0o755))
	f := must(os.Create(path))
	defer f.Close()
	must(0, png.Encode(f, map[int]image.Image{1: grey, 3: colour}[channels]))
}

// joinedNetwork is a small one of the default recipe's kind: a compact network and a wide one under one head.
func joinedNetwork() *graph.Model {
	opts := builder.Options{Shape: []int{3, 16, 16}, Classes: []string{"a", "b", "c"}}
	wide, pooling := must(embedding.Wide(nil, opts.Shape, false, opts)), embedding.Pooling{Across: true}
	inputs := wide.Shape[0] * wide.Shape[1]
	projection := newChain(inputs).dense(5).Layers()[0].Weight.Floats
	wide.Install(pooling, embedding.Linear{Weights: embedding.Matrix{Rows: 5, Cols: inputs, Data: projection},
		Bias: make([]float32, 5)})
	wide.Model.AppendDense("head", newChain(5).dense(3).Layers()[0].Weight.Floats, make([]float32, 3))
	m := must(builder.Build(must(builder.Parse("conv4k5,maxpool2,bn,relu,conv8k3,bn,relu")), opts))
	m.Join(wide.Model, "wide.")
	for _, l := range m.Layers()[:4] {
		kernel.Normalize(l.Weight.Floats, len(l.Weight.Floats)/l.Filters(), 1)
		l.Weight.FilterNorm = 1
	}
	return m
}

func TestClassifyingExamples(t *testing.T) {
	digits := paperNetwork(25)
	digits.Classes = strings.Split("0123456789", "")
	for example, variable := range map[string]string{
		"classify.py": "WTAONNX_PYTHON", "opencv.py": "WTAONNX_OPENCV_PYTHON", "classify.mjs": "WTAONNX_NODE_MODULES",
	} {
		t.Run(example, func(t *testing.T) {
			folder, interpreter := t.TempDir(), testenv.Require(t, variable)
			if example == "classify.mjs" {
				must(0, os.Symlink(interpreter, filepath.Join(folder, "node_modules")))
				interpreter = "node"
			}
			for _, m := range []*graph.Model{digits, smallNetwork(), residualNetwork(), joinedNetwork()} {
				if m.Classes == nil {
					m.Classes = []string{"a", "b", "c"}
				}
				sample, picture := randomSamples(m, 1), filepath.Join(folder, "image.png")
				writePNG(picture, m.Input.Shape, sample)
				want := must(run(t.Context(), m, sample))
				lines := runExample(t, folder, interpreter, example, save(t, must(Marshal(m, Options{}))), picture)
				var got []float32
				must(0, json.Unmarshal([]byte(lines[1]), &got))
				wantWithin(t, ops(m), got, want)
				if best := slices.Index(want, slices.Max(want)); lines[0] != strconv.Itoa(best) &&
					lines[0] != m.Classes[best] {
					t.Errorf("it names class %s, not %d", lines[0], best)
				}
			}
		})
	}
}

func TestPyTorchTrainsOnlyOurParameters(t *testing.T) {
	m := smallNetwork()
	data, samples := must(Marshal(m, Options{})), randomSamples(m, 7)
	input := channelsFirst(m.Input, samples)
	request := must(json.Marshal(job{Path: save(t, data), Shape: input.Shape, Input: input.Floats}))
	var got struct {
		Parameters int
		Logits     []float32
	}
	must(0, json.Unmarshal(testenv.Python(t, "onnx_to_torch.py", save(t, request)), &got))
	wantWithin(t, "onnx2torch", got.Logits, must(run(t.Context(), m, samples)))
	// All but the scale and shift of the normalisation that went into a dense layer.
	if want := m.ParameterCount() - 2*6; got.Parameters != want {
		t.Errorf("PyTorch trains %d values, want %d", got.Parameters, want)
	}
}

// bands returns noisy images whose class is the position of a faint bright band,
// and writes them to class folders.
func bands(folder string, m *graph.Model) *dataset.Set {
	const count = 192
	size := graph.Size(m.Input.Shape)
	values, labels := randomSamples(m, count), make([]int, count)
	for i := range count {
		labels[i] = i % len(m.Classes)
		sample := values[i*size:][:size]
		for j := range sample {
			if sample[j] *= 0.95; j*len(m.Classes)/size == labels[i] {
				sample[j] += 0.05
			}
		}
		writePNG(filepath.Join(folder, m.Classes[labels[i]], strconv.Itoa(i)+".png"), m.Input.Shape, sample)
	}
	return dataset.New(&dataset.Floats{Values: values, Size: size}, m.Input.Shape, labels, m.Classes)
}

func TestFullCircleThroughPyTorch(t *testing.T) {
	t.Run("plain", func(t *testing.T) { fullCircle(t, smallNetwork()) })
	t.Run("joined", func(t *testing.T) { fullCircle(t, joinedNetwork()) })
}

func fullCircle(t *testing.T, m *graph.Model) {
	python, folder := testenv.Require(t, "WTAONNX_PYTHON"), t.TempDir()
	m.Classes = []string{"top", "middle", "bottom"}
	images, tunedPath := filepath.Join(folder, "images"), filepath.Join(folder, "tuned.onnx")
	set := bands(images, m)
	must(0, train.Fit(t.Context(), m, set, train.Options{Steps: 40, Batch: 32, Threads: 1}))
	givePrototypes(t, m, randomSamples(m, 1))

	lines := runExample(t, folder, python, "finetune.py", save(t, must(Marshal(m, Options{}))), images, tunedPath)
	tuned := must(ReadFile(tunedPath))
	var losses [2]float64
	for i, model := range []*graph.Model{m, tuned} {
		var share float64
		must(fmt.Sscanf(lines[i], "loss %f error %f", &losses[i], &share))
		ours := must(train.Evaluate(t.Context(), model, set, builder.RunOptions{}))
		t.Logf("PyTorch: %s; here: loss %.6f error %.6f", lines[i], ours.Loss, ours.Error)
		if !(math.Abs(ours.Loss-losses[i]) <= 1e-4) || math.Abs(ours.Error-share) > 1e-5 {
			t.Error("PyTorch evaluates the model differently")
		}
	}
	if losses[1] > 0.95*losses[0] {
		t.Errorf("the loss went from %g to %g", losses[0], losses[1])
	}
	for i, l := range tuned.Layers() {
		if l.Weight.FilterNorm != m.Layers()[i].Weight.FilterNorm ||
			slices.Equal(l.Weight.Floats, m.Layers()[i].Weight.Floats) {
			t.Errorf("%s did not learn, or lost its unit norm", l.Node)
		}
	}
	if tuned.Metadata[graph.PrototypesKey] == "" || must(tuned.Prototypes()) != nil {
		t.Error("the prototypes were not copied, or are still believed")
	}
	if !slices.Equal(tuned.Classes, m.Classes) {
		t.Errorf("the classes became %q", tuned.Classes)
	}
}
