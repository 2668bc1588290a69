package export

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// findLogits returns the scores from which a Softmax or the like makes one of
// the outputs, or else the first output.
func findLogits(nodes []*graph.Node, outputs []string) string {
	// scores maps each value to the logits behind it.
	scores, producers := map[string]string{}, map[string]*graph.Node{}
	computed := func(name string) bool { return producers[name] != nil }
	for _, n := range nodes {
		behind := scores[n.Input(0)]
		producers[n.Output()] = n
		switch {
		case n.Is("Softmax", "LogSoftmax", "Hardmax", "ArgMax", "TopK") || n.Op == "ZipMap":
			if behind == "" {
				behind = n.Input(0)
			}
		case n.Op == "ArrayFeatureExtractor" || n.Is("Gather") && behind == "":
			behind = scores[n.Input(1)]
		case n.Is("Mul", "Div", "Clip") && behind != "" && !slices.ContainsFunc(n.Inputs[1:], computed):
		case !n.Is("Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Log", "Exp"):
			continue
		}
		for _, name := range n.Outputs {
			if name != "" {
				scores[name] = behind
			}
		}
	}
	for _, name := range outputs {
		if scores[name] != "" {
			return scores[name]
		}
	}
	if last := producers[outputs[0]]; last.Is("Sigmoid") && producers[last.Input(0)].Is("Gemm", "MatMul", "Add") {
		return last.Input(0)
	}
	return outputs[0]
}

// classKeys are the metadata keys under which other tools list the classes.
var classKeys = []string{"names", "classes", "class_names", "labels", "class_labels", "id2label", "categories"}

func isClassKey(key string) bool { return slices.Contains(classKeys, key) }

// findClasses returns the first list of names that fits the model's head: our
// own, a ZipMap's, or one from another tool's metadata.
func findClasses(m *graph.Model, own []string) []string {
	lists := [][]string{own}
	for _, n := range m.Nodes {
		if n.Op == "ZipMap" {
			names := attribute[[]string](n, "classlabels_strings", nil)
			for _, label := range attribute[[]int](n, "classlabels_int64s", nil) {
				names = append(names, strconv.Itoa(label))
			}
			lists = append(lists, names)
			break
		}
	}
	for _, key := range classKeys {
		lists = append(lists, parseClasses(m.Metadata[key]))
	}
	head := headOf(m)
	for i, names := range lists {
		if len(names) > 0 && (head != nil && len(names) == head.Filters() || head == nil && i == 0) {
			return slices.Clone(names)
		}
	}
	return nil
}

// headOf returns the last layer before the model's output, or nil.
func headOf(m *graph.Model) *graph.Layer {
	before := graph.Model{Nodes: m.Ancestors(m.Output), Tensors: m.Tensors}
	if layers := before.Layers(); len(layers) > 0 {
		return &layers[len(layers)-1]
	}
	return nil
}

// listedName matches a quoted name in JSON or Python, with its index if it has one.
var listedName = regexp.MustCompile(`(?:["']?(\d+)["']?\s*:\s*)?("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')`)

// maxClassText bounds a list of classes. ImageNet's 21,843 take about 500 kB.
const maxClassText = 1 << 20

// parseClasses reads a JSON or Python list, a dictionary from index to name, or
// names separated by line breaks or commas.
func parseClasses(text string) []string {
	text = strings.TrimSpace(text)
	if text == "" || len(text) > maxClassText {
		return nil
	}
	if text[0] != '[' && text[0] != '{' {
		separator := ","
		if strings.Contains(text, "\n") {
			separator = "\n"
		}
		names := strings.Split(text, separator)
		for i := range names {
			names[i] = strings.TrimSpace(names[i])
		}
		return names
	}
	matches := listedName.FindAllStringSubmatch(text, -1)
	names := make([]string, len(matches))
	for i, match := range matches {
		if text[0] == '{' {
			var err error
			if i, err = strconv.Atoi(match[1]); err != nil || i >= len(names) || names[i] != "" {
				return nil
			}
		}
		if quoted := match[2]; json.Unmarshal([]byte(quoted), &names[i]) != nil {
			names[i] = strings.ReplaceAll(quoted[1:len(quoted)-1], `\'`, "'")
		}
	}
	return names
}
