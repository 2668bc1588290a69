package train

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

var threeClasses = []string{"a", "b", "c"}

func build(t testing.TB, arch string, shape ...int) *graph.Model {
	t.Helper()
	layers, err := builder.Parse(arch)
	if err != nil {
		t.Fatal(err)
	}
	return buildLayers(t, layers, shape...)
}

func buildLayers(t testing.TB, layers []builder.Layer, shape ...int) *graph.Model {
	t.Helper()
	m, err := builder.Build(layers, builder.Options{Shape: shape, Classes: threeClasses})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// noise returns n random samples, with their classes in turn.
func noise(n int, shape ...int) (values []float32, labels []int, set *dataset.Set) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range n {
		labels = append(labels, i%3)
		for range graph.Size(shape) {
			values = append(values, random.Float32())
		}
	}
	return values, labels, dataset.New(&dataset.Floats{Values: values, Size: graph.Size(shape)}, shape, labels,
		threeClasses)
}

type torchCase struct {
	Name        string
	Model       *graph.Model
	Samples     []float32
	Labels      []int
	Optimizer   Optimizer
	Rate, Decay float64
	Steps       int
	// Hinge replaces cross-entropy by squaredHinge.
	Hinge bool
}

type torchResult struct {
	Logits, Losses []float32
	Grads, Final   map[string][]float32
}

func torchCases(t *testing.T) []torchCase {
	conv := func(filters, stride int) builder.Layer {
		return builder.Conv{Filters: filters, Kernel: 3, Stride: stride, Padding: 1, NoBias: true}
	}
	norm, relu := builder.BatchNorm{}, builder.ReLU{}
	residual := buildLayers(t, []builder.Layer{
		conv(32, 1), norm, relu,
		builder.Residual{Body: []builder.Layer{conv(32, 1), norm, relu, conv(32, 1), norm}}, relu,
		builder.Residual{Body: []builder.Layer{conv(20, 2)},
			Shortcut: []builder.Layer{builder.Conv{Filters: 20, Kernel: 1, Stride: 2}}}, relu,
		builder.Residual{Body: []builder.Layer{builder.MaxPool{Size: 3, Stride: 1, Padding: 1}}}, relu,
		builder.GlobalPool{}, builder.Dense{},
	}, 3, 14, 13)

	competitive := build(t, "conv7k5,relu,maxpool2,conv9k3,relu", 2, 14, 14)
	first := competitive.Layers()[0]
	first.Weight.FilterNorm = 1
	competitive.Tensors["gain"] = &graph.Tensor{Shape: []int{7, 1, 1}, Floats: []float32{1, 2, 0.5, 3, 1, 0.7, 1.5}}
	competitive.Nodes = slices.Insert(competitive.Nodes, 1,
		&graph.Node{Name: "gain", Op: "Mul", Inputs: []string{"raw", "gain"}, Outputs: first.Outputs})
	first.Outputs = []string{"raw"}

	// Pooling picks its winners before a normalisation, which may reverse their order.
	reversed := build(t, "conv7k2,bn,relu,maxpool3s2p1,conv5k1,bn,maxpool2,relu", 2, 13, 11)
	copy(reversed.Tensors["norm1.scale"].Floats, []float32{-1, 2, -0.5})

	cases := []torchCase{
		{Name: "pooled norms", Model: reversed},
		{Name: "paper", Model: build(t, "paper", 1, 28, 28)},
		{Name: "residual", Model: residual, Optimizer: Momentum},
		{Name: "competitive", Model: competitive},
		{Name: "adamw", Model: build(t, "conv5k4x3s2p1,relu,avgpool3s2p1,dense11,relu", 3, 17, 12), Optimizer: AdamW,
			Rate: 0.003, Decay: 2},
		{Name: "hinge", Model: build(t, "conv7k3,maxpool2,bn,relu", 2, 9, 9), Hinge: true},
		{Name: "signal", Model: build(t, "conv6k9s2,relu,maxpool3,conv17k4same,maxpool3s2p1,avgpool2", 2, 101)},
		{Name: "pooled tiles", Model: build(t, "conv40k1,conv50k3same,maxpool3,relu,conv33k5p3,relu", 2, 23, 19)},
	}
	for i := range cases {
		c := &cases[i]
		c.Samples, c.Labels, _ = noise(6, c.Model.Input.Shape...)
		c.Steps = 10
		if c.Optimizer == "" {
			c.Optimizer = SGD
		}
		if c.Rate == 0 {
			c.Rate = 0.001
		}
	}
	return cases
}

func TestTrainingAgreesWithPyTorch(t *testing.T) {
	cases, path := torchCases(t), filepath.Join(t.TempDir(), "cases.json")
	encoded, err := json.Marshal(cases)
	if err == nil {
		err = os.WriteFile(path, encoded, 0o600)
	}
	var results []torchResult
	if err == nil {
		err = json.Unmarshal(testenv.Python(t, "torch_reference.py", path), &results)
	}
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range cases {
		for _, tier := range kernel.Tiers() {
			t.Run(c.Name+"/"+tier.Name, func(t *testing.T) {
				defer tier.Use()()
				compareWithTorch(t, c, results[i])
			})
		}
	}
}

func compareWithTorch(t *testing.T, c torchCase, want torchResult) {
	check := func(what string, got, want []float32, tolerance float64) {
		if err := testenv.Close(got, want, tolerance); err != nil {
			t.Errorf("%s: %v", what, err)
		}
	}
	m, grads := c.Model.Clone(), c.Model.Clone()
	var losses, logits []float32
	_, _, set := noise(len(c.Labels), m.Input.Shape...)
	var objective Objective = &Labels{Set: set, Size: set.Len()}
	if c.Hinge {
		objective = WithLoss(objective, squaredHinge)
	}
	err := Minimise(t.Context(), m, objective,
		Options{Steps: c.Steps, Optimizer: c.Optimizer, Schedule: Constant, Rate: c.Rate, WeightDecay: c.Decay,
			Hooks: []Hook{func(_ context.Context, l *Loop) error {
				if losses = append(losses, float32(l.Loss)); l.Step == 1 {
					l.trainer.Store(grads, l.trainer.Grads)
					logits = make([]float32, len(l.trainer.Logits))
					for i, sample := range l.batch {
						copy(logits[3*sample.Index:], l.trainer.Logits[3*i:][:3])
					}
				}
				return nil
			}}})
	if err != nil {
		t.Fatal(err)
	}
	check("logits", logits, want.Logits, 1e-4)
	check("losses", losses, want.Losses, 1e-4)
	for name, tensor := range m.Tensors {
		if tensor.Role == graph.Parameter {
			check("gradient of "+name, grads.Tensors[name].Floats, want.Grads[name], 1e-4)
		}
		if tensor.Role == graph.Statistic || strings.HasSuffix(name, "weight") {
			check("final "+name, tensor.Floats, want.Final[name], 1e-3)
		}
	}
}
