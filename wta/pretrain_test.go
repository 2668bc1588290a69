package wta

import (
	"context"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func modelFor(t *testing.T, arch string, set *dataset.Set) *graph.Model {
	t.Helper()
	layers, err := builder.Parse(arch)
	check(t, err)
	m, err := builder.Build(layers, builder.Options{Shape: set.Shape, Classes: set.Classes})
	check(t, err)
	return m
}

// ripples returns smooth images with noise, of two classes.
func ripples(n, channels, height, width int) ([]float32, *dataset.Set) {
	random := rand.New(rand.NewPCG(7, 7))
	var values []float32
	var labels []int
	for i := range n {
		labels = append(labels, i%2)
		down, across, phase := random.NormFloat64(), random.NormFloat64(), 7*random.Float64()
		for p := range height * width * channels {
			wave := math.Sin(down*float64(p/channels/width) + across*float64(p/channels%width) + phase +
				float64(p%channels))
			values = append(values, float32(0.5+0.3*wave+0.05*random.NormFloat64()))
		}
	}
	return values, dataset.New(&dataset.Floats{Values: values, Size: channels * height * width},
		[]int{channels, height, width}, labels, []string{"a", "b"})
}

func requireUnitFilters(t *testing.T, layer graph.Layer) {
	t.Helper()
	for filter := range slices.Chunk(layer.Weight.Floats, len(layer.Weight.Floats)/layer.Filters()) {
		if squares := kernel.Dot(filter, filter); math.Abs(float64(squares)-1) > 1e-5 || layer.Weight.FilterNorm != 1 {
			t.Fatalf("%s has a filter of squared norm %v, marked %v", layer.Name, squares, layer.Weight.FilterNorm)
		}
	}
}

// naiveStep applies equations 1 and 2 of the paper to 2-channel 9×8 images and
// 3×4 filters in ONNX's order, at stride 2 and padding 1.
func naiveStep(images, weights []float32, rate float32) {
	const size = 2 * 3 * 4
	sums := make([]float32, len(weights))
	for image := range slices.Chunk(images, 2*9*8) {
		for position := range 5 * 4 {
			var z [size]float32
			for i := range z {
				if y, x := position/4*2-1+i/4%3, position%4*2-1+i%4; y >= 0 && y < 9 && x >= 0 && x < 8 {
					z[i] = image[(y*8+x)*2+i/12]
				}
			}
			responses := make([]float32, len(weights)/size)
			for i, w := range weights {
				responses[i/size] += w * z[i%size]
			}
			winner := slices.Index(responses, slices.Max(responses))
			for i := range z {
				sums[winner*size+i] += z[i]
			}
		}
	}
	for i := range weights {
		weights[i] += rate * sums[i]
	}
	for filter := range slices.Chunk(weights, size) {
		var norm float64
		for _, w := range filter {
			norm = math.Hypot(norm, float64(w))
		}
		for i := range filter {
			filter[i] /= float32(norm)
		}
	}
}

func TestPaperStepsMatchANaiveLoop(t *testing.T) {
	images, set := ripples(11, 2, 9, 8)
	for i := range images { // blank patches, which are skipped, among the others
		if image, y, x := i/(2*9*8), i/(2*8)%9, i/2%8; image == 3 || x+y < image {
			images[i] = 0
		}
	}
	for _, tier := range kernel.Tiers() {
		t.Run(tier.Name, func(t *testing.T) {
			defer tier.Use()()
			m := modelFor(t, "conv19k3x4s2p1", set)
			want := slices.Clone(m.Layers()[0].Weight.Floats)
			for _, rate := range []float32{0, 0.002, 0.002} { // the first only normalises
				naiveStep(images, want, rate)
			}
			reports, err := Pretrain(t.Context(), m, set,
				Options{Rule: Paper{}, Steps: 2, Rate: 0.002, Unscaled: true, Threads: 3})
			check(t, err)
			check(t, testenv.Close(m.Layers()[0].Weight.Floats, want, 1e-5))
			if reports[0].Dead == 0 || len(m.Nodes) != 3 {
				t.Errorf("%d filters are dead and there are %d nodes; the plain rule leaves some dead and adds none",
					reports[0].Dead, len(m.Nodes))
			}
		})
	}
}

func TestBothSignsMatchFiltersBesideTheirNegatives(t *testing.T) {
	const n, size = 19, 11
	random, all := rand.New(rand.NewPCG(1, 1)), linalg.New(2*n+700, size)
	for i := range all.Data {
		all.Data[i] = float32(random.NormFloat64())
	}
	kernel.Scale(all.Slice(n, 2*n).Data, -1, all.Data)
	signed := newContest(all.Slice(0, n), parallel.New(2), cluster.Group{})
	doubled := newContest(all.Slice(0, 2*n), parallel.New(1), cluster.Group{})
	signed.admitNegatives()
	signed.playRows(all.Slice(2*n, all.Rows))
	doubled.playRows(all.Slice(2*n, all.Rows))
	want := doubled.sums.Slice(0, n).Data
	kernel.Blend(want, 1, want, -1, doubled.sums.Slice(n, 2*n).Data)
	check(t, testenv.Close(signed.sums.Data, want, 1e-5))
}

func TestConscienceRevivesFilters(t *testing.T) {
	_, set := ripples(100, 1, 10, 10)
	dead := func(rule Rule) int {
		reports, err := Pretrain(t.Context(), modelFor(t, "conv16k4", set), set,
			Options{Rule: rule, Steps: 1500, Unscaled: true})
		check(t, err)
		return reports[0].Dead
	}
	if plain, fair := dead(Paper{}), dead(Paper{Conscience: true}); plain == 0 || fair != 0 {
		t.Errorf("%d dead without a conscience, %d with", plain, fair)
	}
}

func TestGreedyStackStandardisesEachLayer(t *testing.T) {
	_, set := ripples(600, 3, 12, 12)
	for _, rule := range []Rule{Whitened{}, None{}} {
		m := modelFor(t, "conv8k3s2p1,relu,conv12k3,maxpool2,bn,relu,dense6,relu", set)
		head := m.Layers()[3].Weight.Clone()
		reports, err := Pretrain(t.Context(), m, set, Options{Rule: rule, Layers: "all"})
		check(t, err)
		for i, value := range []string{"conv1.out", "norm1.out", "dense1.out"} {
			layer := m.Layers()[i]
			requireUnitFilters(t, layer)
			if rule != (None{}) && reports[i].Dead > 0 {
				t.Errorf("%s has %d dead filters", layer.Name, reports[i].Dead)
			}
			network, err := builder.Compile(m, builder.RunOptions{Value: value})
			check(t, err)
			outputs, err := network.RunSet(t.Context(), set)
			check(t, err)
			for f := range layer.Filters() {
				var mean, square float64
				for j := f; j < len(outputs); j += layer.Filters() {
					share := float64(layer.Filters()) / float64(len(outputs))
					mean, square = mean+share*float64(outputs[j]), square+share*float64(outputs[j]*outputs[j])
				}
				if math.Abs(mean) > 0.1 || math.Abs(square-1) > 0.15 {
					t.Errorf("%T: channel %d of %s has mean %.2f and mean square %.2f", rule, f, value, mean, square)
				}
			}
		}
		if !reflect.DeepEqual(m.Layers()[3].Weight, head) {
			t.Error("the head changed")
		}
	}
}

func TestLayersCanBeLearnedOneCallAtATime(t *testing.T) {
	_, set := ripples(50, 1, 10, 10)
	together := modelFor(t, "conv4k3,relu,conv5k3", set)
	apart := together.Clone()
	for layers, m := range map[string]*graph.Model{"1,2": together, "1 2": apart} {
		for choice := range strings.FieldsSeq(layers) {
			_, err := Pretrain(t.Context(), m, set, Options{Layers: choice, Seed: 3})
			check(t, err)
		}
	}
	if !reflect.DeepEqual(together, apart) {
		t.Error("the models differ")
	}
}

func TestWhitenedFiltersFindTheTonesInMixtures(t *testing.T) {
	const length, taps = 400, 32
	tones := []float64{0.06, 0.17, 0.31} // cycles a sample
	random := rand.New(rand.NewPCG(5, 5))
	var values []float32
	for range 200 {
		a, b, phase := random.IntN(3), random.IntN(3), 7*random.Float64()
		for i := range length {
			at := 2 * math.Pi * float64(i)
			values = append(values,
				float32(5000+900*math.Sin(tones[a]*at+phase)+300*math.Sin(tones[b]*at)+100*random.NormFloat64()))
		}
	}
	set := dataset.New(&dataset.Floats{Values: values, Size: length}, []int{1, length}, nil, []string{"a", "b"})
	// purest returns, for each tone, the largest share of a filter's energy at its frequency.
	purest := func(rule Rule) []float64 {
		m := modelFor(t, "conv12k32", set)
		_, err := Pretrain(t.Context(), m, set, Options{Rule: rule})
		check(t, err)
		shares := make([]float64, len(tones))
		for filter := range slices.Chunk(m.Layers()[0].Weight.Floats, taps) {
			for i, tone := range tones {
				var re, im float64
				for j, w := range filter {
					sin, cos := math.Sincos(2 * math.Pi * tone * float64(j))
					re, im = re+float64(w)*cos, im+float64(w)*sin
				}
				shares[i] = max(shares[i], 2*(re*re+im*im)/taps)
			}
		}
		return shares
	}
	if learned, control := purest(Whitened{}), purest(None{}); slices.Min(learned) < 0.8 || slices.Max(control) > 0.5 {
		t.Errorf("purity %.2f, and %.2f for random filters", learned, control)
	}
}

func TestFiltersKeepUnitNormThroughMixedTraining(t *testing.T) {
	_, set := ripples(60, 1, 10, 10)
	start := modelFor(t, "conv6k3,relu,maxpool2", set)
	_, err := Pretrain(t.Context(), start, set, Options{})
	check(t, err)
	trained := func(hooks ...train.Hook) []float32 {
		m := start.Clone()
		hooks = append(hooks, func(_ context.Context, l *train.Loop) error {
			requireUnitFilters(t, l.Model().Layers()[0])
			return nil
		})
		check(t, train.Fit(t.Context(), m, set, train.Options{Steps: 12, Batch: 8, Rate: 0.01, Hooks: hooks}))
		return m.Layers()[0].Weight.Floats
	}
	plain, mixed := trained(), trained(Mix(set, 4, Options{}))
	if likeness := kernel.Dot(plain, mixed) / 6; slices.Equal(plain, mixed) || likeness < 0.9 {
		t.Errorf("competitive updates must move the filters a little; their mean cosine is %v", likeness)
	}
}

// firstPatches is a rule as a user would write one.
type firstPatches struct{}

func (firstPatches) Learn(ctx context.Context, t *Task) error {
	patches, err := t.Patches(ctx, t.Filters.Rows)
	copy(t.Filters.Data, patches.Data)
	return err
}

func TestARuleSeesPatchesInTheOrderOfItsFilters(t *testing.T) {
	// Each image is one patch, so the filter copied from it is parallel to it.
	images, set := ripples(2, 3, 2, 4)
	m := modelFor(t, "conv2k2x4,flatten", set)
	_, err := Pretrain(t.Context(), m, set, Options{Rule: firstPatches{}, Unscaled: true})
	check(t, err)
	network, err := builder.Compile(m, builder.RunOptions{Value: "conv1.out"})
	check(t, err)
	responses, err := network.Run(t.Context(), images[:24])
	check(t, err)
	check(t, testenv.Close([]float32{slices.Max(responses)},
		[]float32{float32(math.Sqrt(float64(kernel.Dot(images[:24], images))))}, 1e-5))
}

func TestUnusableSamplesAreExplained(t *testing.T) {
	_, set := ripples(4, 1, 6, 6)
	blank := dataset.New(&dataset.Floats{Values: make([]float32, 72), Size: 36}, set.Shape, nil, nil)
	_, other := ripples(4, 3, 6, 6)
	for want, samples := range map[string]*dataset.Set{"no samples": nil, "not flat": blank, "3×6×6": other} {
		m := modelFor(t, "conv4k3", set)
		before := m.Clone()
		if _, err := Pretrain(t.Context(), m, samples, Options{}); err == nil || !strings.Contains(err.Error(), want) ||
			!reflect.DeepEqual(m, before) {
			t.Errorf("got %v, want %q and an unchanged model", err, want)
		}
	}
}
