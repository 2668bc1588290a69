package recipe

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
	"github.com/wtaonnx/wtaonnx/wta/embedding"
	"github.com/wtaonnx/wtaonnx/wta/internal/fixture"
)

// drawn returns noisy images of two classes in turn, whose pixels a function gives.
func drawn(n int, seed uint64, pixel func(class, x, y int, chance float64) float64) *dataset.Set {
	const side = 16
	random := rand.New(rand.NewPCG(seed, 0))
	values, labels := make([]float32, 0, n*side*side), make([]int, n)
	for i := range labels {
		labels[i] = i % 2
		chance := random.Float64()
		for p := range side * side {
			values = append(values, float32(pixel(labels[i], p%side, p/side, chance)+0.2*random.Float64()))
		}
	}
	return dataset.New(&dataset.Floats{Values: values, Size: side * side}, []int{1, side, side}, labels,
		[]string{"a", "b"})
}

func learned(t *testing.T, data *dataset.Data, opts Options) (*Runner, *graph.Model) {
	r := must(Prepare(t.Context(), must(Divide(t.Context(), data, opts)), opts))
	return r, must(r.Run(t.Context()))
}

func evaluate(t *testing.T, m *graph.Model, set *dataset.Set) *train.Evaluation {
	return must(train.Evaluate(t.Context(), m, set, builder.RunOptions{}))
}

func TestChangesThatEraseTheClassesAreLeftOut(t *testing.T) {
	t.Parallel()
	slant := func(class, x, y int, chance float64) float64 {
		return 0.8 * math.Exp(-math.Pow(float64(x-8)-float64(2*class-1)*float64(y-8)/2+6*chance-3, 2))
	}
	r, m := learned(t, &dataset.Data{Train: drawn(60, 1, slant)}, Options{Steps: new(30)})
	if said := strings.Join(r.Findings.Choices, "\n"); r.Findings.Changes.Flip ||
		!strings.Contains(said, "shifts: kept") {
		t.Errorf("a slant survives shifts and no mirror, but it chose %q", r.Findings.Choices)
	}
	if e := evaluate(t, m, drawn(200, 2, slant)); e.Error > 0.02 {
		t.Errorf("the error is %v", e.Error)
	}
}

func TestAPoolThatLacksAClassGetsNoLabels(t *testing.T) {
	t.Parallel()
	for classes, want := range map[int]bool{3: true, 2: false} {
		pool := fixture.Strokes(600, 2, func(i int) int { return i % classes }).WithoutLabels()
		r, _ := learned(t, &dataset.Data{Train: fixture.Strokes(30, 1, fixture.InTurn)},
			Options{Unlabeled: pool, Steps: new(0)})
		if r.Findings.Guessable != want {
			t.Errorf("with %d classes in the pool, it chose %q", classes, r.Findings.Choices)
		}
	}
}

func TestFewLabelsAreAllUsed(t *testing.T) {
	t.Parallel()
	for labels, tried := range map[int]int{3: 0, 30: 30} {
		r, m := learned(t, &dataset.Data{Train: fixture.Strokes(labels, 1, fixture.InTurn)},
			Options{Steps: new(5)})
		if r.Train.Len() != labels || len(r.Findings.Tried) != tried || len(m.Classes) != 3 {
			t.Errorf("of %d labels it learned %d, and cross-validated %d", labels, r.Train.Len(), len(r.Findings.Tried))
		}
	}
}

func TestLabelsWithoutMeaningGiveChanceAndDoubt(t *testing.T) {
	t.Parallel()
	noise := func(int, int, int, float64) float64 { return 0 }
	r, m := learned(t, &dataset.Data{Train: drawn(80, 1, noise)}, Options{Steps: new(60)})
	if e, _ := r.Findings.Estimate(r.Train, true); e.Error < 0.35 {
		t.Errorf("it estimates an error of %v", e.Error)
	}
	var sureness float32
	for _, row := range must(train.Probabilities(t.Context(), m, drawn(200, 2, noise), builder.RunOptions{})) {
		sureness += slices.Max(row) / 200
	}
	if sureness > 0.62 {
		t.Errorf("it is %v sure of its guesses", sureness)
	}
}

func TestAGoodModelKeepsItsFiltersAndGetsASolvedHead(t *testing.T) {
	t.Parallel()
	all := fixture.Strokes(300, 1, fixture.InTurn)
	_, good := learned(t, &dataset.Data{Train: all}, Options{Steps: new(150), Augment: "none",
		Arch: "conv8k3,maxpool2,bn,relu,conv16k3,bn,relu,globalpool"})
	two := func(n int, seed uint64) *dataset.Set {
		set := fixture.Strokes(n, seed, func(i int) int { return i % 2 })
		set.Classes = []string{"across", "down"}
		return set
	}
	r, m := learned(t, &dataset.Data{Train: two(20, 2)}, Options{From: good, Steps: new(0)})
	if !slices.Equal(m.FirstFilters().Floats, good.FirstFilters().Floats) {
		t.Error("the filters were replaced")
	}
	if e := evaluate(t, m, two(200, 3)); e.Error > 0.02 || !strings.Contains(strings.Join(r.Findings.Choices, ""),
		"head: solved") {
		t.Errorf("without any step the error is %v, after %q", e.Error, r.Findings.Choices)
	}
}

func TestRememberedEmbeddingsAreTheModels(t *testing.T) {
	all := must(fixture.Strokes(60, 1, fixture.InTurn).Identify(t.Context(), 1))
	space := must(LearnSpace(t.Context(), all.Spread(40), SpaceOptions{}))
	want := must(Env{}.solver().Run(t.Context(), space.Model, space.Model.Output, all, nil))
	if err := testenv.Close(must(space.Embed(t.Context(), all, Env{})).Data, want.Data, 1e-3); err != nil {
		t.Error(err)
	}
}

func TestTheFirstLayerTellsTheMeanWhereLabelsCannot(t *testing.T) {
	samples := drawn(20, 1, func(_, x, _ int, _ float64) float64 { return 0.4 + 0.2*float64(x%2) })
	m := must(build(knownArch("conv8k3,relu").Layers, 0, samples, samples.Classes, 1))
	var variants []*graph.Model
	for _, mean := range []float32{0, 150, 255} {
		variant := *m
		variant.Input.Scale, variant.Input.Mean = 255, []float32{mean}
		variants = append(variants, &variant)
	}
	good, bad := embedding.Scores{Brier: make([]float64, 20)}, embedding.Scores{Brier: slices.Repeat([]float64{1}, 20)}
	for want, scores := range map[int][]embedding.Scores{1: {good, good, good}, 0: {good, bad, bad}} {
		if got := must(bestCentred(t.Context(), variants, scores, 0, samples, Env{})); got != want {
			t.Errorf("got convention %d, want %d", got, want)
		}
	}
}

func TestSamplesWithAnUpAreNotTurnedWhateverTheLabels(t *testing.T) {
	t.Parallel()
	sky := func(_, _, y int, chance float64) float64 { return 0.5 * float64(min(y/(4+int(8*chance)), 1)) }
	samples := must(drawn(200, 1, sky).Identify(t.Context(), 1))
	space := must(LearnSpace(t.Context(), samples, SpaceOptions{Labelled: samples.Spread(21)}))
	if space.Changes.Turn || !space.Changes.Flip {
		t.Errorf("the choices are %q", space.Choices)
	}
}
