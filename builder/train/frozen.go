package train

import (
	"context"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// featureMemory is the most bytes that Fit spends on keeping the output of
// frozen layers. Beyond it, they are run again in every step.
const featureMemory = 8 << 30

// skipFrozen runs the frozen start of a model once for each sample, where it
// would give the same result in every pass. It returns the rest of the model,
// which shares m's tensors, and the set as that rest sees it.
func skipFrozen(ctx context.Context, m *graph.Model, set *dataset.Set, frozen map[string]bool,
	opts Options) (*graph.Model, *dataset.Set, error) {
	if len(frozen) == 0 || opts.Augment != (dataset.Augment{}) || opts.SelfTraining.Batch > 0 ||
		opts.Steps*opts.Batch <= set.Len() || m.Input.Batch > 0 {
		return m, set, nil
	}
	d, err := builder.Describe(m, m.Output)
	if err != nil {
		return nil, nil, err
	}
	nodes := m.Ancestors(m.Output)
	cut := frozenPrefix(m, nodes, frozen)
	if cut == 0 {
		return m, set, nil
	}
	value := nodes[cut-1].Output()
	shape := d.Shapes[value]
	if len(shape) < 2 || 4*int64(set.Len())*int64(graph.Size(shape)) > featureMemory {
		return m, set, nil
	}
	network, err := builder.Compile(m, builder.RunOptions{Threads: opts.Threads, Value: value})
	if err != nil {
		return nil, nil, err
	}
	features, err := network.RunSet(ctx, set)
	if err != nil {
		return nil, nil, err
	}
	labels := make([]int, set.Len())
	for i := range labels {
		labels[i] = set.Label(i)
	}
	rest := *m
	rest.Nodes, rest.Input = nodes[cut:], graph.Input{Name: value, Shape: shape[1:]}
	return &rest, dataset.New(&dataset.Floats{Values: features, Size: graph.Size(shape)}, shape[1:], labels,
		set.Classes), nil
}

// frozenPrefix returns how many of the first nodes never change and hand the
// others only one value, the last one's output.
func frozenPrefix(m *graph.Model, nodes []*graph.Node, frozen map[string]bool) (cut int) {
	learns := func(name string) bool {
		t := m.Tensors[name]
		return t != nil && t.Role != graph.Constant && !frozen[name]
	}
	lastReader := map[string]int{}
	for i, n := range nodes {
		for _, name := range n.Inputs {
			lastReader[name] = i
		}
	}
	needed := lastReader[m.Input.Name] // the last node that reads an earlier value
	for i, n := range nodes[:len(nodes)-1] {
		if n.Is("Dropout") || slices.ContainsFunc(n.Inputs, learns) {
			break
		}
		if needed <= i {
			cut = i + 1
		}
		needed = max(needed, lastReader[n.Output()])
	}
	return cut
}
