package builder

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func fromText(arch string, opts Options) (*graph.Model, error) {
	layers, err := Parse(arch)
	if err != nil {
		return nil, err
	}
	return Build(layers, opts)
}

func TestParse(t *testing.T) {
	got, err := Parse(" Conv8k3x7s2p1, ReLU  " +
		"bn,maxpool3s2same,avgpool2,conv4same,globalpool,flatten,dropout.25,dense9,relu,")
	want := []Layer{Conv{Filters: 8, Kernel: 3, KernelWidth: 7, Stride: 2, Padding: 1}, ReLU{}, BatchNorm{},
		MaxPool{Size: 3, Stride: 2, Padding: Same},
		AveragePool{Size: 2}, Conv{Filters: 4, Kernel: 3, Padding: Same}, GlobalPool{}, Flatten{}, Dropout{0.25},
		Dense{9}, ReLU{}, Dense{}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestPaperNetworkHasThePapersShapes(t *testing.T) {
	m, err := fromText("paper", digits)
	if err != nil {
		t.Fatal(err)
	}
	d, err := Describe(m, m.Output)
	if err != nil {
		t.Fatal(err)
	}
	var shapes []string
	for _, l := range m.Layers() {
		shapes = append(shapes, graph.FormatShape(d.Shapes[l.Output()][1:]))
	}
	if want := []string{"25×24×24", "50×8×8", "100", "10"}; !slices.Equal(shapes, want) {
		t.Errorf("got %v, want %v", shapes, want)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for arch, want := range map[string][]string{
		"conv4k5,maxpool8,conv4k5": {"conv2", "5×5", "4×3×3"},
		"conv4k27,maxpool3":        {"pool1", "3×3", "4×2×2"},
		"dense20,conv4":            {"conv1", "3×3", "20"},
		"conv4,dense7":             {"dense1", "7", "10"},
		"conv0":                    {"conv1", "empty"},
		"conv4k0":                  {"conv1", "empty"},
		"maxpool0":                 {"pool1", "out of range"},
		"conv4s0":                  {"layer 1", "conv4s0"},
		"conv4,sigmoid":            {"layer 2", "sigmoid"},
		"dense999999999":           {"dense1", "parameters"},
		"conv1p999999999":          {"conv1", "out of range"},
		"":                         {"no layers"},
	} {
		_, err := fromText(arch, digits)
		for _, word := range want {
			if err == nil || !strings.Contains(err.Error(), word) {
				t.Errorf("%q: %v does not name %q", arch, err, word)
			}
		}
	}
	_, err := Build([]Layer{Residual{Body: []Layer{Conv{Filters: 2, Kernel: 3}}}}, digits)
	if want := "join1: the body of shape 2×26×26 does not fit the shortcut of shape 1×28×28"; err == nil ||
		err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("conv3k3x2s2p1,bn,relu,maxpool2same,avgpool2s1p1,dropout0.5,dense4,relu")
	f.Add("conv2same globalpool flatten")
	f.Fuzz(func(t *testing.T, arch string) {
		layers, err := Parse(arch)
		digitRuns := strings.FieldsFunc(arch, func(r rune) bool { return r < '0' || r > '9' })
		if err != nil || len(layers) > 12 || slices.ContainsFunc(digitRuns, func(s string) bool { return len(s) > 1 }) {
			return // anything larger is slow to run, not wrong
		}
		m, err := Build(layers, Options{Shape: []int{2, 7, 6}, Classes: digits.Classes})
		if err != nil {
			return
		}
		network, err := Compile(m, RunOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if logits, err := network.Run(t.Context(), make([]float32, 3*2*7*6)); err != nil || len(logits) != 30 {
			t.Fatalf("%d logits, %v", len(logits), err)
		}
	})
}

func TestNetworkServesConcurrentCallersOfAnyBatch(t *testing.T) {
	m, err := fromText("conv20k3same,bn,relu,conv24k3,maxpool2,relu,dropout0.5",
		Options{Shape: []int{2, 8, 8}, Classes: digits.Classes})
	if err != nil {
		t.Fatal(err)
	}
	network, err := Compile(m, RunOptions{Threads: 2})
	if err != nil {
		t.Fatal(err)
	}
	const most, size = 150, 2 * 8 * 8
	samples, random := make([]float32, most*size), rand.New(rand.NewPCG(1, 1))
	for i := range samples {
		samples[i] = random.Float32()
	}
	var want []float32
	for sample := range slices.Chunk(samples, size) {
		logits, err := network.Run(t.Context(), sample)
		if err != nil {
			t.Fatal(err)
		}
		want = append(want, logits...)
	}
	clear(m.Layers()[0].Weight.Floats) // the network must not notice
	var callers sync.WaitGroup
	for _, n := range []int{0, 1, 7, 7, 7, 64, most, most} {
		callers.Go(func() {
			got, err := network.Run(t.Context(), samples[:n*size])
			if err := errors.Join(err, testenv.Close(got, want[:10*n], 1e-4)); err != nil {
				t.Errorf("batch %d: %v", n, err)
			}
		})
	}
	callers.Wait()

	if _, err := network.Run(t.Context(), samples[1:]); err == nil {
		t.Error("a partial sample was accepted")
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := network.Run(stopped, samples); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

var digits = Options{Shape: []int{1, 28, 28}, Classes: strings.Split("0123456789", "")}
