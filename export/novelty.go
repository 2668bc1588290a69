package export

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// The names of the outputs that Options.Embedding adds.
const embeddingName, noveltyName = "embedding", "novelty"

// prototypesOf returns the prototypes that a file of m is to keep.
func prototypesOf(m *graph.Model, opts Options) (*graph.Prototypes, error) {
	p, err := m.Prototypes()
	if p == nil && opts.Embedding {
		return nil, cmp.Or(err, errors.New("the model has no prototypes to measure novelty by: the default recipe "+
			"makes them, and they last until the weights change"))
	}
	return p, nil
}

// writePrototypes ties prototypes to the weights as they were folded and rounded for the file, and
// adds their outputs if those are wanted. Without prototypes, it removes any that are stale.
func writePrototypes(file *onnxpb.ModelProto, p *graph.Prototypes, outputs bool) error {
	if p == nil {
		file.MetadataProps = slices.DeleteFunc(file.MetadataProps,
			func(entry *onnxpb.StringStringEntryProto) bool { return entry.GetKey() == graph.PrototypesKey })
		return nil
	}
	f, err := importFile(file)
	if err != nil {
		return err
	}
	if err := cmp.Or(f.model.SetPrototypes(p), setMetadata(file, f.model.Metadata, nil)); err != nil {
		return err
	}
	if kept, _ := f.model.Prototypes(); kept == nil {
		return errors.New("the file lacks the layers that the model's prototypes belong to")
	} else if outputs {
		return f.addNovelty(p)
	}
	return nil
}

func (f *imported) addNovelty(p *graph.Prototypes) error {
	m, g, own := f.model, f.file.Graph, len(f.model.Nodes)
	embedding, novelty := m.AppendNovelty(p)
	for _, out := range [][2]string{{embedding, embeddingName}, {novelty, noveltyName}} {
		value, name := out[0], out[1]
		d, err := builder.Describe(withSizes(m), value)
		if err != nil {
			return err
		}
		if f.values[name] { // an imported file has its own
			name = graph.NoveltyPrefix + name
		}
		m.Rename(value, name)
		g.Output = append(g.Output, declareBatch(name, d.Shapes[value][1:]))
	}
	branch := &graph.Model{Nodes: m.Nodes[own:], Tensors: m.Tensors}
	for _, name := range tensorsInUse(branch) {
		if err := f.addInitializer(name, m.Tensors[name], onnxpb.TensorProto_FLOAT); err != nil {
			return err
		}
	}
	encoded, err := encodeGraph(branch, nil)
	g.Node = append(g.Node, encoded.GetGraph().GetNode()...)
	return err
}

// removeNovelty takes out what addNovelty put in, so that no model carries it through a change of
// weights. It reports whether it did: what another tool has built on stays.
func removeNovelty(g *onnxpb.GraphProto) bool {
	isOurs := func(n *onnxpb.NodeProto) bool { return strings.HasPrefix(n.GetName(), graph.NoveltyPrefix) }
	added := map[string]bool{}
	for _, n := range g.Node {
		if isOurs(n) {
			for _, name := range slices.Concat(n.Output, n.Input) {
				added[name] = added[name] || slices.Contains(n.Output, name) ||
					strings.HasPrefix(name, graph.NoveltyPrefix)
			}
		}
	}
	declares := func(v *onnxpb.ValueInfoProto) bool { return added[v.GetName()] }
	builtOn := func(n *onnxpb.NodeProto) bool {
		return !isOurs(n) && slices.ContainsFunc(valuesRead(n), func(name string) bool { return added[name] })
	}
	outputs := slices.DeleteFunc(slices.Clone(g.Output), declares)
	if len(added) == 0 || len(outputs) == 0 || slices.ContainsFunc(g.Node, builtOn) {
		return false
	}
	g.Node, g.Output = slices.DeleteFunc(g.Node, isOurs), outputs
	g.Input, g.ValueInfo = slices.DeleteFunc(g.Input, declares), slices.DeleteFunc(g.ValueInfo, declares)
	g.Initializer = slices.DeleteFunc(g.Initializer, func(t *onnxpb.TensorProto) bool { return added[t.GetName()] })
	return true
}
