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

	read := must(Unmarshal(data))
	if read.Input.Rate != 8000 || read.ParameterCount() != m.ParameterCount() {
		t.Errorf("it is read at %d Hz with %d parameters, not %d", read.Input.Rate, read.ParameterCount(),
			m.ParameterCount())
	}
	if again := must(Unmarshal(must(Marshal(read, Options{})))); again.ParameterCount() != m.ParameterCount() {
		t.Errorf("saved again, it has %d parameters", again.ParameterCount())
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
