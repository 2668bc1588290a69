package export

import (
	"strconv"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func TestLogitsLieBeforeWhatMakesProbabilities(t *testing.T) {
	for chain, want := range map[string]string{
		"Gemm Softmax Mul": "1", "Gemm Sigmoid": "1", "Gemm Mul": "2", "Gemm Sigmoid Softmax": "2", "Gemm Softmax Gemm": "3",
	} {
		var nodes []*graph.Node
		for i, op := range strings.Fields(chain) {
			nodes = append(nodes, &graph.Node{Op: op, Inputs: []string{strconv.Itoa(i), "constant"}, Outputs: []string{strconv.Itoa(i + 1)}})
		}
		if got := findLogits(nodes, []string{strconv.Itoa(len(nodes))}); got != want {
			t.Errorf("%s: the logits come from node %s, want %s", chain, got, want)
		}
	}
}
