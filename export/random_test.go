package export

import (
	"encoding/binary"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

var randomGraphs = flag.Int("graphs", 400, "the number of random graphs to compare with ONNX Runtime")

func TestRandomGraphsAgreeWithONNXRuntime(t *testing.T) {
	var cases []job
	must(0, json.Unmarshal(testenv.Python(t, "random_graphs.py", t.TempDir(), strconv.Itoa(*randomGraphs)), &cases))
	floats := func(path string) []float32 {
		data := must(os.ReadFile(path))
		values := make([]float32, len(data)/4)
		must(binary.Decode(data, binary.LittleEndian, values))
		return values
	}
	refused := 0
	for _, c := range cases {
		m, want := must(ReadFile(c.Path)), floats(c.Path+".out")
		m.Output, m.Input.ChannelsLast, m.Input.Shape = c.Value, false,
			declaredShape(must(decodeFile(m.Source)).Graph.Input[0])[1:]
		got, err := run(t.Context(), m, floats(c.Path+".in"))
		if err != nil && strings.Contains(err.Error(), "not supported") {
			refused++
		} else if difference, scale := compare(got, want); !(difference <= 1e-4*max(scale, 1)) {
			t.Errorf("%s (%s) differs by %g (%v)", filepath.Base(c.Path), ops(m), difference, err)
		}
	}
	if t.Logf("%d of %d graphs are refused", refused, len(cases)); refused > len(cases)/10 {
		t.Fail()
	}
}
