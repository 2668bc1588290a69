package graph

import (
	"slices"
	"strings"
)

// A file may end in something other than logits. Import then adds nodes that
// read its output as logits, and export takes them off again. These are their names.
const (
	readingPrefix = "wtaonnx.reading."
	readingLog    = readingPrefix + "log"
	readingRow    = readingPrefix + "row"
	readingPair   = readingPrefix + "pair"
)

func (m *Model) read(name, op string, operands ...string) {
	inputs := append([]string{m.Output}, operands...)
	m.Nodes = append(m.Nodes, &Node{Name: name, Op: op, Inputs: inputs, Outputs: []string{name}, Attrs: Attrs{}})
	m.Output = name
}

// ReadAsWeights takes the output for probabilities, whose sum need not be one.
func (m *Model) ReadAsWeights() {
	// The floor keeps the logarithm of an impossible class finite.
	m.Tensors[readingPrefix+"floor"] = &Tensor{Floats: []float32{1e-30}}
	m.read(readingPrefix+"raised", "Add", readingPrefix+"floor")
	m.read(readingLog, "Log")
}

// ReadAsOdds takes a single output z for the log-odds of the second of two
// classes: the softmax of (0, z) is (1 − sigmoid z, sigmoid z).
func (m *Model) ReadAsOdds() {
	m.Tensors[readingPrefix+"sides"] = &Tensor{Shape: []int{1, 2}, Floats: []float32{0, 1}}
	m.read(readingRow, "Flatten")
	m.read(readingPair, "Mul", readingPrefix+"sides")
}

// Binary reports whether the model has two classes, and one output in its file.
func (m *Model) Binary() bool { return m.Output == readingPair }

// Independent reports whether the file gives each class a sigmoid of its own, so that they need not sum to one.
func (m *Model) Independent() bool {
	after := m.Descendants(m.Output)
	return slices.ContainsFunc(after, func(n *Node) bool { return n.Is("Sigmoid") }) &&
		!slices.ContainsFunc(after, func(n *Node) bool { return n.Is("Softmax", "LogSoftmax") })
}

// Unread undoes ReadAsWeights and ReadAsOdds.
func (m *Model) Unread() {
	for strings.HasPrefix(m.Output, readingPrefix) && m.Producer(m.Output) != nil {
		n := m.Producer(m.Output)
		m.Nodes, m.Output = slices.DeleteFunc(m.Nodes, func(other *Node) bool { return other == n }), n.Input(0)
		delete(m.Tensors, n.Input(1))
	}
}
