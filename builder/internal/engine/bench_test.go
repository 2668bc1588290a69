package engine_test

import (
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/internal/engine"
	"github.com/wtaonnx/wtaonnx/builder/internal/op"
	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

// eachNetwork times the function that prepare returns, for each model in the
// folder that WTAONNX_TORCHVISION names, on square images of the given side.
func eachNetwork(b *testing.B, side int, prepare func(m *graph.Model) (input []float32, run func() error, err error)) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Require(b, "WTAONNX_TORCHVISION"), "*.onnx"))
	for _, path := range paths {
		b.Run(strings.TrimSuffix(filepath.Base(path), ".onnx"), func(b *testing.B) {
			m, err := export.ReadFile(path)
			if err != nil {
				b.Fatal(err)
			}
			m.Input.Shape = []int{3, side, side}
			input, run, err := prepare(m)
			if err != nil {
				b.Skip(err)
			}
			for i := range input {
				input[i] = rand.Float32()
			}
			for err = run(); err == nil && b.Loop(); {
				err = run()
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}

func BenchmarkInference(b *testing.B) {
	eachNetwork(b, 224, func(m *graph.Model) ([]float32, func() error, error) {
		r, err := engine.NewRunner(m, m.Output, op.Plain, 1, parallel.New(runtime.NumCPU()), nil)
		if err != nil {
			return nil, nil, err
		}
		return r.Input, r.Run, nil
	})
}

func BenchmarkGradients(b *testing.B) {
	const batch = 16
	eachNetwork(b, 128, func(m *graph.Model) ([]float32, func() error, error) {
		t, err := engine.NewTrainer(m, func(string) bool { return true }, nil, batch, 1, parallel.New(runtime.NumCPU()))
		if err != nil {
			return nil, nil, err
		}
		for i := range batch {
			t.Targets[i*len(t.Targets)/batch] = 1
		}
		return t.Input, func() error { _, err := t.Run(0); return err }, nil
	})
}
