package experiment

import (
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/wtaonnx/wtaonnx/export"
)

// noise returns two class folders that can only be learned by heart.
func noise(t *testing.T) string {
	dir, random := t.TempDir(), rand.NewChaCha8([32]byte{})
	for i := range 100 {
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
	s := Settings{Data: noise(t), Seed: 3, Reading: Reading{Limit: 80}, Run: t.TempDir(),
		Choices: Choices{Arch: "dense64,relu", Rule: noRule, Augment: "none", Steps: new(200)}}
	first := must(Train(t.Context(), s))
	model := filepath.Join(first.Run, bestFile)
	if e := must(Evaluate(t.Context(), model, EvalOptions{Data: s.Data})); e.Split != heldOut || e.Error != first.Error || e.Error < 0.2 {
		t.Errorf("evaluating the file gives %+v, and training gave %v", e, first.Error)
	}

	s.From, s.Arch, s.Seed, s.Steps, s.Run = model, "", 4, new(0), t.TempDir()
	if again := must(Train(t.Context(), s)); again.Error != first.Error {
		t.Errorf("with another seed the error goes from %v to %v", first.Error, again.Error)
	}

	s.Unlabeled, s.Limit, s.Run = s.Data, 0, t.TempDir()
	if r := must(Open(must(Train(t.Context(), s)).Run)); r.Pool != 80 {
		t.Errorf("the pool has %d samples beside %d to test on", r.Pool, r.Test)
	}

	_, err := Export(t.Context(), s.Run, filepath.Join(first.Run, checkpointFile), export.Options{}, Observer{})
	wantError(t, err, "part of a run")
}
