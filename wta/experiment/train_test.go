package experiment

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/wta/internal/fixture"
	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

func TestTrainLearnsAndExports(t *testing.T) {
	s := small(t)
	r := must(Train(t.Context(), s))
	if r.Error > 0.05 || r.Samples != 90 || len(r.Layers) != 2 || r.DeadFilters != 0 {
		t.Errorf("got %+v", r)
	}
	path := filepath.Join(t.TempDir(), "model.onnx")
	must(Export(t.Context(), r.Run, path, export.Options{}, Observer{}))
	m := must(export.ReadFile(path))
	if !slices.Equal(m.Classes, s.Samples.Train.Classes) || m.Layers()[1].Weight.FilterNorm != 1 {
		t.Errorf("the file has the classes %q and the norm %v", m.Classes, m.Layers()[1].Weight.FilterNorm)
	}
	if got := must(train.Evaluate(t.Context(), m, s.Samples.Test, builder.RunOptions{})); got.Error != r.Error {
		t.Errorf("the file has the error %v, the run %v", got.Error, r.Error)
	}
	_, err := Train(t.Context(), s)
	wantError(t, err, "never overwritten")
}

// stoppingAfter cancels a context at the nth report of progress.
func stoppingAfter(t *testing.T, n int, o *Observer) context.Context {
	ctx, stop := context.WithCancel(t.Context())
	t.Cleanup(stop)
	o.Progress = func(Progress) {
		if n--; n == 0 {
			stop()
		}
	}
	return ctx
}

func TestResumingGivesTheSameBytes(t *testing.T) {
	s := small(t)
	s.Mix, s.Curve = new(20), 4
	whole := must(Train(t.Context(), s))
	s.Run = filepath.Join(t.TempDir(), "stopped")
	phases := map[bool]int{}
	for n := 3; ; n += 4 {
		_, err := Train(stoppingAfter(t, n, &s.Observer), s)
		if err == nil {
			break
		}
		if _, ok := errors.AsType[*StoppedError](err); !ok || !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		phases[stateOf(s.Run).Training.Step > 0]++
		s = Settings{Samples: s.Samples, Run: s.Run, Resume: true}
	}
	if phases[false] == 0 || phases[true] == 0 {
		t.Errorf("it stopped %d times in pretraining and %d in fine-tuning", phases[false], phases[true])
	}
	for _, file := range []string{bestFile, lastFile, confusionFile, "error.svg", "loss.svg", "patches.png"} {
		if read(s.Run, file) != read(whole.Run, file) {
			t.Errorf("%s differs", file)
		}
	}
}

func TestResumingRefusesWhatWouldChangeTheRun(t *testing.T) {
	s := small(t)
	ctx := stoppingAfter(t, 1, &s.Observer)
	s.Observer.Plan = func(Plan) {
		_, err := Train(ctx, Settings{Samples: s.Samples, Run: s.Run, Resume: true})
		wantError(t, err, "another process is writing")
	}
	_, err := Train(ctx, s)
	wantError(t, err, "canceled")

	_, err = Train(t.Context(), Settings{Samples: s.Samples, Run: s.Run, Resume: true, Seed: 7})
	wantError(t, err, "cannot set seed to 7")
	_, err = Train(t.Context(), Settings{Samples: &dataset.Data{Train: fixture.Strokes(300, 9, fixture.InTurn),
		Test: s.Samples.Test}, Run: s.Run, Resume: true})
	wantError(t, err, "not those that")

	saved := []byte(read(s.Run, checkpointFile))
	saved[len(saved)/2] ^= 1
	must(0, os.WriteFile(filepath.Join(s.Run, checkpointFile), saved, 0o644))
	_, err = Train(t.Context(), Settings{Samples: s.Samples, Run: s.Run, Resume: true})
	wantError(t, err, checkpointFile+" cannot be read")
}

func TestDivergenceKeepsFiniteWeights(t *testing.T) {
	s := small(t)
	s.Arch, s.Optimizer, s.Rate = "conv8k3,relu,dense20,relu", "sgd", 1e12
	if _, err := Train(t.Context(), s); !errors.Is(err, train.ErrDiverged) {
		t.Fatal(err)
	}
	for name, tensor := range must(export.ReadFile(filepath.Join(s.Run, lastFile))).Tensors {
		if slices.ContainsFunc(tensor.Floats, func(v float32) bool { return math.IsNaN(float64(v - v)) }) {
			t.Errorf("%s is not finite", name)
		}
	}
}

func TestRareClassAndHeldOutTestSet(t *testing.T) {
	s := small(t)
	s.Labels, s.SelfTraining, s.Steps = 0, new(0), new(150)
	s.Samples = &dataset.Data{Train: fixture.Strokes(1000, 1,
		func(i int) int { return map[bool]int{true: 2, false: i % 2}[i%50 == 0] })}
	var notes string
	s.Observer.Note = func(text string) { notes += text }
	r := must(Train(t.Context(), s))
	if rare := r.Classes[2]; rare.Samples == 0 || rare.Recall < 1 || !strings.Contains(notes, "one is held out") {
		t.Errorf("got %+v, and the notes %q", rare, notes)
	}
}

func TestSignalsInTheirOwnUnits(t *testing.T) {
	const n, length = 240, 200
	random := rand.New(rand.NewPCG(1, 1))
	values, labels := make([]float32, n*length*2), make([]int, n)
	for i := range labels {
		labels[i] = i % 2
		for at, phase := 0, 7*random.Float64(); at < length; at++ {
			values[(i*length+at)*2] =
				float32(5000 + 300*(math.Sin(phase+float64(at*(2+labels[i]))/5)+random.NormFloat64()/2))
			values[(i*length+at)*2+1] = float32(1e-3 * random.NormFloat64())
		}
	}
	set := dataset.New(&dataset.Floats{Values: values, Size: 2 * length}, []int{2, length}, labels,
		[]string{"low", "high"})
	set.Signal = true
	r := must(Train(t.Context(), Settings{Samples: &dataset.Data{Train: set}, Run: t.TempDir(),
		Steps: new(40), Layers: "first"}))
	m := must(export.ReadFile(filepath.Join(r.Run, bestFile)))
	if e := must(train.Evaluate(t.Context(), m, set, builder.RunOptions{})); e.Error > 0.02 ||
		m.Input.Name != "signal" {
		t.Errorf("the input is %q and the error %v", m.Input.Name, e.Error)
	}
}

func TestNewHeadForOtherClasses(t *testing.T) {
	s := small(t)
	first := must(Train(t.Context(), s))
	two := func(seed uint64) *dataset.Set {
		set := fixture.Strokes(100, seed, func(i int) int { return i % 2 })
		set.Classes = []string{"across", "down"}
		return set
	}
	r := must(Train(t.Context(),
		Settings{Samples: &dataset.Data{Train: two(3), Test: two(4)}, From: filepath.Join(first.Run, bestFile),
			Run: t.TempDir(), Steps: new(60), Rate: 0.02}))
	if got := must(Inspect(r.Run, InspectOptions{})); r.Error > 0.05 ||
		!slices.Equal(got.Classes, []string{"across", "down"}) || got.Input.Name != "image" {
		t.Errorf("the error is %v, and the model %+v", r.Error, got)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	s := small(t)
	s.Steps = new(1)
	s.Samples.Train.Classes = []string{"<script>a()</script>", "=1+1", `"><img src=x>`}
	s.Samples.Test.Classes = s.Samples.Train.Classes
	r := must(Train(t.Context(), s))
	page := read(r.Run, ReportFile)
	if strings.Contains(page, "<script") || strings.Contains(page, "<img src=x") ||
		!strings.Contains(page, "&lt;script&gt;a()") {
		t.Error("a class name became markup")
	}
	if pictures := strings.Count(page, `<img src="data:image/`); pictures < 10 ||
		pictures != strings.Count(page, "<img") || strings.Contains(page, "ZgotmplZ") {
		t.Errorf("the page holds %d of its %d pictures", pictures, strings.Count(page, "<img"))
	}
	if !strings.Contains(read(r.Run, confusionFile), "\n'=1+1,") {
		t.Error("a class name became a formula")
	}
}

func TestOneCallGivesTheCommandsModel(t *testing.T) {
	s := small(t)
	m := must(recipe.Train(t.Context(), s.Samples,
		recipe.Options{Choices: s.Choices, Labels: s.Labels, Threads: s.Threads}))
	if string(must(export.Marshal(m, export.Options{}))) != read(must(Train(t.Context(), s)).Run, bestFile) {
		t.Error("the two differ")
	}
}
