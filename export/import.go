package export

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// maxNodes bounds the nodes, and the tensors, of a graph. The largest CNNs have a few thousand.
const maxNodes = 50_000

// imported is a file, the model that it means, and the links between the two
// along which changes to the model are written back.
type imported struct {
	decoder
	file  *onnxpb.ModelProto
	model *graph.Model
	// nodes maps the name of each of the model's nodes to the file's node.
	nodes map[string]*onnxpb.NodeProto
	// origins says where each tensor comes from; order lists them, parents first.
	origins map[string]*origin
	order   []string
	// reads counts the uses of each value in the file.
	reads map[string]int
	// values holds the name of every value that is defined.
	values map[string]bool
	// readers lists the model's nodes that read each value.
	readers map[string][]*graph.Node
	// copied counts the bytes of tensors that were derived from others.
	copied int
	// hadNovelty is set where the file had the outputs of Options.Embedding, which the model does not.
	hadNovelty bool
}

func importFile(file *onnxpb.ModelProto) (*imported, error) {
	switch g := file.Graph; {
	case len(g.Output) == 0:
		return nil, errors.New("the graph has no output")
	case len(g.Node) > maxNodes || len(g.Initializer) > maxNodes:
		return nil, fmt.Errorf("the graph has %d nodes and %d tensors; the limit is %d of each", len(g.Node),
			len(g.Initializer), maxNodes)
	}
	f := &imported{
		file:  file,
		model: &graph.Model{Opset: opsetOf(file), Tensors: map[string]*graph.Tensor{}},
		nodes: map[string]*onnxpb.NodeProto{}, origins: map[string]*origin{},
		reads: map[string]int{}, values: map[string]bool{"": true}, readers: map[string][]*graph.Node{},
	}
	f.hadNovelty = removeNovelty(file.Graph)
	// A cycle is found before any weight is converted.
	sorted, err := sortNodes(file.Graph.Node)
	if err != nil {
		return nil, err
	}
	readNodes := func() error { return f.readNodes(sorted) }
	for _, step := range []func() error{f.readInitializers, readNodes, f.skipStridedViews, f.assignRoles, f.findOutput,
		f.findInput} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return f, readMetadata(f.model, file)
}

func (f *imported) readInitializers() error {
	g := f.file.Graph
	for _, in := range g.Input {
		f.values[in.GetName()] = true
	}
	for _, p := range g.Initializer {
		t, err := f.tensor(p)
		if err != nil {
			return fmt.Errorf("tensor %q: %w", p.GetName(), err)
		}
		f.define(p.GetName(), &origin{tensor: t, elements: p.Type(), stored: p})
	}
	for _, p := range g.SparseInitializer {
		f.define(p.GetValues().GetName(), &origin{tensor: &graph.Tensor{Unsupported: "sparse"}})
	}
	return nil
}

func (f *imported) define(name string, o *origin) {
	if name != "" {
		f.origins[name], f.order, f.values[name] = o, append(f.order, name), true
	}
}

func (f *imported) readNodes(sorted []*onnxpb.NodeProto) error {
	for _, out := range f.file.Graph.Output {
		f.reads[out.GetName()]++
	}
	var protos []*onnxpb.NodeProto
	for _, p := range sorted {
		if err := f.connect(p); err != nil {
			return err
		}
		n, err := f.node(p)
		if err != nil {
			return err
		}
		if n.Is(quantizeOp, dequantizeOp) {
			f.model.Quantised = cmp.Or(f.model.Quantised, describe(p))
		}
		o, err := f.fold(n, p)
		if err != nil {
			return fmt.Errorf("%s: %w", describe(p), err)
		}
		if o != nil {
			f.define(n.Output(), o)
			continue
		}
		f.model.Nodes, protos = append(f.model.Nodes, n), append(protos, p)
		for _, name := range n.Inputs {
			f.readers[name] = append(f.readers[name], n)
			f.use(name)
		}
	}
	f.nameNodes(protos)
	return nil
}

// connect records the values that a node reads and defines.
func (f *imported) connect(p *onnxpb.NodeProto) error {
	for _, name := range p.Input {
		if !f.values[name] {
			return fmt.Errorf("%s reads %q, which is no input, weight or result", describe(p), name)
		}
	}
	for _, name := range valuesRead(p) {
		f.reads[name]++
	}
	for _, name := range p.Output {
		if name != "" && f.values[name] {
			return fmt.Errorf("%s computes %q, which is already an input or a weight", describe(p), name)
		}
		f.values[name] = true
	}
	return nil
}

// use puts a value in the model, if it is a tensor.
func (f *imported) use(name string) {
	if o := f.origins[name]; o != nil {
		f.model.Tensors[name] = o.tensor
	}
}

// nameNodes names the nodes without a name of their own after their operator:
// conv1, conv2, relu1.
func (f *imported) nameNodes(protos []*onnxpb.NodeProto) {
	for i, n := range f.model.Nodes {
		if n.Name != "" && f.nodes[n.Name] == nil {
			f.nodes[n.Name] = protos[i]
		}
	}
	counts := map[string]int{}
	for i, n := range f.model.Nodes {
		for op := strings.ToLower(n.Op); f.nodes[n.Name] != protos[i]; {
			counts[op]++
			if n.Name = op + strconv.Itoa(counts[op]); f.nodes[n.Name] == nil {
				f.nodes[n.Name] = protos[i]
			}
		}
	}
}

// next returns the only reader of a value, or nil.
func (f *imported) next(value string) *graph.Node {
	if readers := f.readers[value]; len(readers) == 1 && value != "" {
		return readers[0]
	}
	return nil
}

func (f *imported) findOutput() error {
	var names []string
	for _, out := range f.file.Graph.Output {
		if out.GetName() == "" || !f.values[out.GetName()] {
			return fmt.Errorf("no node computes the output %q", out.GetName())
		}
		names = append(names, out.GetName())
	}
	findLogits(f.model, names)
	f.use(f.model.Output)
	return nil
}
