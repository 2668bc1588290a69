package recipe

import (
	"context"
	"errors"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/wta/embedding"
)

// withPrototypes returns a copy of a finished model that can call a sample unknown. The prototypes
// are of labelled samples only, as a pool may hold anything.
func withPrototypes(ctx context.Context, m *graph.Model, w *Work) (*graph.Model, error) {
	const mostFeatures = 1 << 14 // which bounds the metadata
	m = m.Clone()
	layer := tellingLayer(m)
	// Export would fold this gain later, and so change the features.
	if below := layersBelow(m, layer); len(below) > 0 {
		m.FoldGain(below[len(below)-1])
	}
	probe, count := m.Clone(), affordable(m, 4e10, 100, 1000)
	features := probe.AppendFeatures(layer.Name)
	labelled := w.Train.Filter(firstOfFamily(w.Train))
	known := shuffled(labelled.Subset(balanced(labelled, count, w.Seed)), w.Seed)
	if d, err := builder.Describe(probe, features); err != nil || m.Opset < graph.NoveltyOpset ||
		graph.Size(d.Shapes[features]) > mostFeatures || known.Len() < embedding.FewestKnown {
		w.note("the model will call nothing unknown: that takes %d different labelled samples, opset %d and at "+
			"most %d features", embedding.FewestKnown, graph.NoveltyOpset, mostFeatures)
		return m, nil
	}
	var rows [3]embedding.Matrix
	for i, set := range []*dataset.Set{known, w.Val.Spread(count), w.guessable()} {
		if set.Len() == 0 {
			continue
		}
		var err error
		if rows[i], err = w.solver().Run(ctx, probe, features, head(set, count), nil); err != nil {
			return nil, err
		}
	}
	p, err := w.solver().Prototypes(ctx, rows[0], rows[1], rows[2])
	if errors.Is(err, linalg.ErrSingular) { // other stages report such a network
		return m, nil
	} else if err != nil {
		return nil, err
	}
	p.Layer, p.Head = layer.Name, m.Head().Name
	return m, m.SetPrototypes(p)
}

// tellingLayer returns the layer whose input best tells a foreign sample: the one before the head. The head's
// own has lost what does not tell the classes apart. In a joined model, that is the wide network's projection.
func tellingLayer(m *graph.Model) graph.Layer {
	head := *m.Head()
	if below := layersBelow(m, head); len(below) > 0 {
		// A first layer receives only the sample, and a MatMul may have its features along any axis.
		if last := below[len(below)-1]; last.Is("Conv", "Gemm") && len(layersBelow(m, last)) > 0 {
			return last
		}
	}
	return head
}

func layersBelow(m *graph.Model, l graph.Layer) []graph.Layer {
	return (&graph.Model{Nodes: m.Ancestors(l.Input(0)), Tensors: m.Tensors}).Layers()
}
