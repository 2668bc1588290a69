package experiment

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/runstore"
	"github.com/wtaonnx/wtaonnx/wta/internal/fixture"
	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got the error %v, want one with %q", err, words)
	}
}

// small returns the settings of a quick run that uses every part of the recipe but the solved model.
func small(t *testing.T) Settings {
	return Settings{Samples: &dataset.Data{Train: fixture.Strokes(300, 1, fixture.InTurn),
		Test: fixture.Strokes(90, 2, fixture.InTurn)}, Labels: 60, Threads: 2,
		Run:  filepath.Join(t.TempDir(), "run"),
		Arch: "conv8k3,maxpool2,bn,relu,conv8k3,bn,relu,dropout0.1", Layers: "all", Steps: new(80),
		Batch: 8, SelfTraining: new(8), Validation: new(0.25), Rate: 0.02,
		Optimizer: "adamw", Augment: "shift=0.1"}
}

func read(dir, file string) string { return string(must(os.ReadFile(filepath.Join(dir, file)))) }

const noRule, bestFile, lastFile, confusionFile, checkpointFile = "none", "best.onnx", "last.onnx", "confusion.csv",
	"checkpoint.zip"

func stateOf(dir string) *recipe.State { return must(runstore.Folder(dir).Load()) }
