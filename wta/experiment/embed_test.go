package experiment

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

// The first layer is the identity, so the head receives the samples themselves.
func TestEmbedGivesWhatTheHeadReceives(t *testing.T) {
	dir := t.TempDir()
	model, in, out := filepath.Join(dir, "m.onnx"), filepath.Join(dir, "in.npy"), filepath.Join(dir, "out.npy")
	rows := Embeddings{Rows: 3, Cols: 5}
	random := rand.New(rand.NewPCG(1, 1))
	for range 15 {
		rows.Data = append(rows.Data, 1+random.Float32())
	}
	m, err := builder.Build([]builder.Layer{builder.Dense{Units: 5}, builder.ReLU{}, builder.Dense{}},
		builder.Options{Shape: []int{1, 5}, Signal: true, Classes: []string{"a", "b"}})
	if err != nil {
		t.Fatal(err)
	}
	for i := range 25 {
		m.Layers()[0].Weight.Floats[i] = float32(1 - min(i%6, 1))
	}
	if err := cmp.Or(rows.write(in), export.WriteFile(model, m, export.Options{})); err != nil {
		t.Fatal(err)
	}
	e, err := Embed(t.Context(), model, []string{in}, EmbedOptions{Out: out})
	if err != nil || !slices.Equal(e.Data, rows.Data) || len(e.Files) != 3 {
		t.Fatalf("got %v, %v; want %v", e, err, rows.Data)
	}
	var loaded []float32
	if err := json.Unmarshal(testenv.Python(t, "npy_load.py", out), &loaded); err != nil ||
		!slices.Equal(loaded, rows.Row(2)) {
		t.Errorf("NumPy reads the last row as %v, %v", loaded, err)
	}
}
