package experiment

import (
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/export"
)

// noise returns two class folders that can only be learned by heart.
func noise(t *testing.T) string {
	dir, random := t.TempDir(), rand.NewChaCha8([32]byte{})
	for i := range 400 {
		picture, class := image.NewGray(image.Rect(0, 0, 8, 8)), filepath.Join(dir, strconv.Itoa(i%2))
		must(random.Read(picture.Pix))
		must(0, os.MkdirAll(class, 0o755))
		file := must(os.Create(filepath.Join(class, strconv.Itoa(i)+".png")))
		must(0, png.Encode(file, picture))
		must(0, file.Close())
	}
	return dir
}

func TestHeldOutSamplesStayUnseen(t *testing.T) {
	s := Settings{Data: noise(t), Seed: 3, Limit: 300, Run: t.TempDir(),
		Arch: "dense64,relu", Rule: noRule, Augment: "none", Steps: new(200)}
	first := must(Train(t.Context(), s))
	model := filepath.Join(first.Run, bestFile)
	// The file was trained on some of the data, so this is as if more had been added since.
	if e := must(Evaluate(t.Context(), model, EvalOptions{Data: s.Data})); e.Split != "held-out" ||
		e.Samples != first.Samples+100 || e.Error < 0.35 {
		t.Errorf("evaluating the file gives %+v, and training gave %v", e, first.Score)
	}

	s.From, s.Arch, s.Seed, s.Steps, s.Limit, s.Run = model, "", 4, new(0), 0, t.TempDir()
	if again := must(Train(t.Context(), s)); again.Error < 0.35 || again.Samples <= first.Samples {
		t.Errorf("with more samples and another seed the error goes from %v to %v", first.Score, again.Score)
	}

	s.Unlabeled, s.Limit, s.Run = s.Data, 0, t.TempDir()
	if r := must(Open(must(Train(t.Context(), s)).Run)); r.Pool+r.Test != 400 {
		t.Errorf("the pool has %d samples beside %d to test on", r.Pool, r.Test)
	}

	_, err := Export(t.Context(), s.Run, filepath.Join(first.Run, checkpointFile), export.Options{}, Observer{})
	wantError(t, err, "part of a run")
}

func TestCopiesOfTestSamplesAreNotTrainedOn(t *testing.T) {
	s := small(t)
	s.Labels, s.Steps, s.Validation = 0, new(1), new(0.0)
	s.Samples.Test = s.Samples.Test.Join(s.Samples.Train.Spread(7))
	var notes string
	s.Observer.Note = func(text string) { notes += text }
	if r := must(Train(t.Context(), s)); r.Counts != (Counts{293, 0, 97, 293}) ||
		!strings.Contains(notes, "not training on 7 samples") {
		t.Errorf("got %+v, and the notes %q", r.Counts, notes)
	}
}
