package export

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// patch writes the differences between a model and its source into the source.
type patch struct {
	// imported is the source, read afresh.
	*imported
	m *graph.Model
	// detached holds the derived tensors that now have an initializer of their own.
	detached map[string]bool
	removed  map[*onnxpb.NodeProto]bool
	// added is set once the file has a node that the source lacks.
	added bool
}

// newPatch reads the source of m, which it takes over.
func newPatch(m *graph.Model) (*patch, error) {
	file, err := decodeFile(m.Source)
	if err != nil {
		return nil, fmt.Errorf("the model's source: %w", err)
	}
	source, err := importFile(file)
	if err != nil {
		return nil, fmt.Errorf("the model's source: %w", err)
	}
	source.model.Unread()
	m.Unread()
	return &patch{imported: source, m: m, detached: map[string]bool{}, removed: map[*onnxpb.NodeProto]bool{}}, nil
}

func patchSource(m *graph.Model, opts Options) (*onnxpb.ModelProto, error) {
	prototypes, err := prototypesOf(m, opts)
	if err != nil {
		return nil, err
	}
	p, err := newPatch(m)
	if err != nil {
		return nil, err
	}
	p.foldNewGains()
	p.restatePixels()
	p.adaptToHead()
	if opts.Probabilities {
		if err := p.addProbabilities(); err != nil {
			return nil, err
		}
	}
	return p.write(prototypes, opts.Embedding)
}

// write returns the source with all the differences in it. It keeps the outputs of prototypes that it had.
func (p *patch) write(prototypes *graph.Prototypes, outputs bool) (*onnxpb.ModelProto, error) {
	file, m := p.file, p.m
	for _, step := range []func() error{p.writeChangedTensors, p.writeNewTensors, p.writeNodes, p.prune} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	file.MetadataProps = slices.DeleteFunc(file.MetadataProps, func(entry *onnxpb.StringStringEntryProto) bool {
		_, had := p.model.Metadata[entry.GetKey()]
		_, has := m.Metadata[entry.GetKey()]
		return had && !has
	})
	if err := writeMetadata(file, m); err != nil {
		return nil, err
	}
	return file, writePrototypes(file, prototypes, outputs || p.hadNovelty)
}

// foldNewGains folds the gains that were added here. The source's own nodes
// stay, and its values keep their names.
func (p *patch) foldNewGains() {
	for _, l := range p.m.Layers() {
		if mul := p.m.Next(l.Node); mul != nil && p.nodes[mul.Name] == nil {
			if result := mul.Output(); p.m.FoldGain(l) && p.values[result] {
				p.m.Rename(l.Output(), result)
			}
		}
	}
}

func (p *patch) addProbabilities() error {
	is := func(n *graph.Node) bool { return n.Is("Softmax") || n.Is("Sigmoid") && p.m.Head().Filters() == 1 }
	if head := p.m.Head(); head != nil && slices.ContainsFunc(p.m.Nodes[slices.Index(p.m.Nodes, head.Node):], is) {
		return nil
	}
	outputs := p.file.Graph.Output
	i := slices.IndexFunc(outputs, func(v *onnxpb.ValueInfoProto) bool { return v.GetName() == p.m.Output })
	if i < 0 || len(dimsOf(outputs[i])) != 2 {
		return errors.New("the imported model's output is not a row of logits, so it cannot give probabilities")
	}
	outputs[i].Name = new(p.m.FreshName(probabilitiesName))
	last := softmax(p.m, outputs[i].GetName())
	if declaredShape(outputs[i])[1] == 1 {
		last.Op, last.Attrs = "Sigmoid", nil
	}
	p.m.Nodes = append(p.m.Nodes, last)
	return nil
}

// writeNodes rewires, adds and removes the nodes that differ from the source's.
func (p *patch) writeNodes() error {
	before := map[string]*graph.Node{}
	for _, n := range p.model.Nodes {
		before[n.Name] = n
	}
	for _, n := range p.m.Nodes {
		old, node := before[n.Name], p.nodes[n.Name]
		delete(before, n.Name)
		inputs := slices.Clone(n.Inputs)
		for i, name := range inputs {
			if o := p.origins[name]; o != nil && o.isCopy() && !p.detached[name] {
				inputs[i] = o.parent
			}
		}
		if old == nil || old.Op != n.Op || old.Domain != n.Domain {
			fresh, err := encodeNode(n)
			if err != nil {
				return err
			}
			if node != nil {
				p.removed[node] = true
			}
			fresh.Input, p.added = inputs, true
			p.file.Graph.Node = append(p.file.Graph.Node, fresh)
			continue
		}
		if node.GetOpType() != n.Op { // import left out a reshaping, whose operands stay
			inputs = append(inputs, node.Input[1:]...)
		}
		node.Input, node.Output = inputs, n.Outputs
		if err := writeAttributes(node, old, n); err != nil {
			return fmt.Errorf("%s: %w", n, err)
		}
	}
	for name := range before {
		p.removed[p.nodes[name]] = true
	}
	return nil
}

func writeAttributes(node *onnxpb.NodeProto, old, n *graph.Node) error {
	names := maps.Clone(old.Attrs)
	maps.Copy(names, n.Attrs)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if reflect.DeepEqual(old.Attrs[name], n.Attrs[name]) {
			continue
		}
		node.Attribute = slices.DeleteFunc(node.Attribute, func(a *onnxpb.AttributeProto) bool {
			return a.GetName() == name
		})
		if value, ok := n.Attrs[name]; ok {
			a, err := encodeAttribute(name, value)
			if err != nil {
				return err
			}
			node.Attribute = append(node.Attribute, a)
		}
	}
	return nil
}

// prune removes what the changes have left without a reader, and sorts the
// nodes if any were added.
func (p *patch) prune() error {
	g := p.file.Graph
	reads, unused := map[string]int{}, map[string]bool{}
	count := func(n *onnxpb.NodeProto, step int) {
		for _, name := range valuesRead(n) {
			reads[name] += step
		}
	}
	for _, n := range g.Node {
		if !p.removed[n] {
			count(n, 1)
		}
	}
	for _, out := range g.Output {
		reads[out.GetName()]++
	}
	for _, name := range slices.Backward(p.order) {
		if o := p.origins[name]; reads[name] == 0 && p.reads[name] > 0 {
			unused[name] = true
			if o.node != nil && !p.removed[o.node] {
				p.removed[o.node] = true
				count(o.node, -1)
			}
		}
	}
	isUnused := func(v *onnxpb.ValueInfoProto) bool { return unused[v.GetName()] }
	g.Input, g.ValueInfo = slices.DeleteFunc(g.Input, isUnused), slices.DeleteFunc(g.ValueInfo, isUnused)
	g.Initializer = slices.DeleteFunc(g.Initializer, func(t *onnxpb.TensorProto) bool { return unused[t.GetName()] })
	g.Node = slices.DeleteFunc(g.Node, func(n *onnxpb.NodeProto) bool { return p.removed[n] })

	sorted, err := sortNodes(g.Node)
	if err != nil {
		return err
	}
	if p.added {
		g.Node = sorted
	}
	return nil
}

func (p *patch) eachDeclaration(visit func(*onnxpb.ValueInfoProto)) {
	g := p.file.Graph
	for _, v := range slices.Concat(g.Input, g.Output, g.ValueInfo) {
		visit(v)
	}
}
