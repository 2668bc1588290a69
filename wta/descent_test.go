package wta

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

var descentRules = []string{"autoencoder", "rbm", "softhebb", "sparse"}

// plantedDictionary is 4×4 images of two channels, each a sum of a few
// atoms, and noise. The atoms are orthonormal and equally common, so the
// covariance does not give them away.
type plantedDictionary struct {
	atoms   Matrix
	samples *dataset.Set
}

func plantDictionary() plantedDictionary {
	const atoms, size, samples = 16, 32, 4000
	random := rand.New(rand.NewPCG(1, 2))
	d := plantedDictionary{atoms: linalg.New(atoms, size)}
	for a := range atoms {
		atom := d.atoms.Slice(a, a+1)
		for i := range atom.Data {
			atom.Data[i] = float32(random.NormFloat64())
		}
		atom.RemoveRowMeans()
		for earlier := range a {
			kernel.Blend(atom.Data, 1, atom.Data, -kernel.Dot(atom.Data, d.atoms.Row(earlier)), d.atoms.Row(earlier))
		}
		atom.Normalize()
	}
	images := linalg.New(samples, size)
	for i := range images.Data {
		images.Data[i] = float32(0.03 * random.NormFloat64())
	}
	for i := range samples {
		for a := range atoms {
			if random.Float32() < 0.08 {
				kernel.Blend(images.Row(i), 1, images.Row(i), 1+random.Float32(), d.atoms.Row(a))
			}
		}
	}
	d.samples = dataset.New(&dataset.Floats{Values: images.Data, Size: size}, []int{2, 4, 4}, nil, nil)
	return d
}

// learn pretrains all but the last layer of a network on the images.
func (d plantedDictionary) learn(t *testing.T, arch string, opts Options) (*graph.Model, []Report) {
	t.Helper()
	layers, err := builder.Parse(arch)
	if err != nil {
		t.Fatal(err)
	}
	m, err := builder.Build(layers, builder.Options{Shape: []int{2, 4, 4}, Signal: true, Classes: []string{"a", "b"}})
	if err != nil {
		t.Fatal(err)
	}
	reports, err := Pretrain(t.Context(), m, d.samples, opts)
	if err != nil {
		t.Fatal(err)
	}
	return m, reports
}

// found counts the atoms that some filter matches with a cosine above 0.9.
func (d plantedDictionary) found(filters Matrix) (n int) {
	for a := range d.atoms.Rows {
		for f := range filters.Rows {
			if kernel.Dot(d.atoms.Row(a), filters.Row(f)) > 0.9 {
				n++
				break
			}
		}
	}
	return n
}

func recoversPlantedDictionary(t *testing.T, rule Rule) {
	d := plantDictionary()
	found := func(opts Options) int {
		m, _ := d.learn(t, "conv24k4", opts)
		return d.found(readFilters(m.Layers()[0]))
	}
	// About one start in ten ends in a local minimum that lacks an atom.
	if n := found(Options{Rule: rule}); n < d.atoms.Rows-1 {
		t.Errorf("found %d of %d atoms", n, d.atoms.Rows)
	}
	if n := found(Options{Rule: rule, Steps: 1}); n > d.atoms.Rows*2/3 {
		t.Errorf("the start alone finds %d atoms", n)
	}
	if n := found(Options{Rule: None{}}); n > 0 {
		t.Errorf("random filters find %d atoms", n)
	}
}

func eachDescentRule(t *testing.T, test func(t *testing.T, rule Rule)) {
	for _, name := range descentRules {
		rule, err := RuleNamed(name)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(name, func(t *testing.T) { test(t, rule) })
	}
}

func TestDescentRulesStackRepeatably(t *testing.T) {
	d := plantDictionary()
	eachDescentRule(t, func(t *testing.T, rule Rule) {
		weights := func(opts Options) (all [][]float32) {
			opts.Rule, opts.Layers, opts.Steps = rule, "all", 5
			m, reports := d.learn(t, "conv6k2,relu,conv7k2,relu,dense9,relu,dense", opts)
			for i, report := range reports {
				if report.Steps != opts.Steps {
					t.Errorf("%s made %d steps, want %d", report.Layer, report.Steps, opts.Steps)
				}
				all = append(all, m.Layers()[i].Weight.Floats)
			}
			return all
		}
		first, again, otherSeed, otherRate := weights(Options{}), weights(Options{}), weights(Options{Seed: 1}),
			weights(Options{Rate: 0.01})
		if len(first) < 3 {
			t.Fatalf("%d layers were learned", len(first))
		}
		for i := range first {
			if !slices.Equal(first[i], again[i]) || slices.Equal(first[i], otherSeed[i]) ||
				slices.Equal(first[i], otherRate[i]) {
				t.Errorf("layer %d should depend on the seed and the rate, and on nothing else", i+1)
			}
		}
	})
}

func TestDescentRulesRefineGently(t *testing.T) {
	d := plantDictionary()
	eachDescentRule(t, func(t *testing.T, rule Rule) {
		m, _ := d.learn(t, "conv24k4", Options{Rule: rule, Steps: 50})
		j, err := newJob(m, m.Layers()[0], d.samples, Options{Rule: rule, Steps: 1}, 1)
		if err != nil {
			t.Fatal(err)
		}
		before, after := readFilters(j.layer), readFilters(j.layer)
		if _, err := j.learn(t.Context(), after, true); err != nil {
			t.Fatal(err)
		}
		if cosine := kernel.Dot(before.Data, after.Data) / float32(before.Rows); cosine < 0.99 || cosine > 0.999999 {
			t.Errorf("the mean cosine with the old filters is %v, want a small change", cosine)
		}
	})
}

func TestDescentRulesStopWhenCancelled(t *testing.T) {
	d := plantDictionary()
	eachDescentRule(t, func(t *testing.T, rule Rule) {
		m, _ := d.learn(t, "conv24k4", Options{Rule: None{}})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		steps := 0
		_, err := Pretrain(ctx, m, d.samples,
			Options{Rule: rule, Progress: func(string, int, int) { steps++; cancel() }})
		if !errors.Is(err, context.Canceled) || steps != 1 {
			t.Errorf("got %v after %d steps", err, steps)
		}
	})
}
