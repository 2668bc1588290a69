package export

import (
	"encoding/json"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func TestASpectrogramTravelsAndStaysFixed(t *testing.T) {
	m := must(builder.Build(
		[]builder.Layer{builder.Spectrogram{Frames: 12}, builder.Conv{Filters: 4, Kernel: 3}, builder.Dense{}},
		builder.Options{Shape: []int{1, 2550}, Rate: 8000, Classes: []string{"a", "b"}}))
	data, samples := must(Marshal(m, Options{})), randomSamples(m, 3)
	want := must(run(t.Context(), m, samples))

	for name, file := range map[string][]byte{"exported": data,
		"imported and saved": must(Marshal(must(Unmarshal(data)), Options{})),
		"as a checkpoint":    must(Marshal(m, Options{Checkpoint: true}))} {
		read := must(Unmarshal(file))
		if read.Input.Rate != 8000 || read.ParameterCount() != m.ParameterCount() {
			t.Errorf("%s, it takes %d Hz and has %d parameters", name, read.Input.Rate, read.ParameterCount())
		}
		wantWithin(t, name, must(run(t.Context(), read, samples)), want)
	}

	input := channelsFirst(m.Input, samples)
	request := job{Path: save(t, data), Shape: input.Shape, Input: input.Floats}
	wantWithin(t, "ONNX Runtime", runJobs(t, request)[0], want)
	var torch struct {
		Parameters int
		Logits     []float32
	}
	must(0, json.Unmarshal(testenv.Python(t, "onnx_to_torch.py", save(t, must(json.Marshal(request)))), &torch))
	wantWithin(t, "onnx2torch", torch.Logits, want)
	if torch.Parameters != m.ParameterCount() {
		t.Errorf("PyTorch trains %d values, want %d", torch.Parameters, m.ParameterCount())
	}
}
