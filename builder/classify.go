package builder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"maps"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/internal/engine"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

// Classification is what a classifier makes of one sample.
type Classification struct {
	// Class is the likeliest: a name or, where the model has none, a position counted from 0.
	Class       string
	Probability float32
	// Probabilities has an entry for each class.
	Probabilities map[string]float32
	// Unknown is set where the sample is unlike those that the model learned from, as about one real
	// sample in twenty is too. Novelty is then above 1. A model without [graph.Prototypes] sets neither.
	Unknown bool
	Novelty float32
}

// Classify prepares an image exactly as training did, and classifies it. The
// image must be upright: Go's decoders ignore a photograph's EXIF orientation.
func (n *Network) Classify(ctx context.Context, img image.Image) (Classification, error) {
	in := n.model.Input
	switch {
	case in.Signal || len(in.Shape) != 3 || in.Shape[0] != 1 && in.Shape[0] != 3:
		return Classification{}, fmt.Errorf("the model takes samples of %s, not grey or colour images",
			graph.FormatShape(in.Shape))
	case img == nil || img.Bounds().Empty():
		return Classification{}, errors.New("the image has no pixels")
	}
	sample, resizer := make([]float32, graph.Size(in.Shape)), pixels.Resizer{Crop: in.Crop}
	resizer.Prepare(sample, pixels.Shape{C: in.Shape[0], H: in.Shape[1], W: in.Shape[2]}, img, pixels.Origin{})
	if !pixels.Deep(img.ColorModel()) {
		pixels.Round(sample)
	}
	for i := range sample {
		sample[i] /= 255
	}
	judge, err := n.judge()
	if err != nil {
		return Classification{}, err
	}
	outputs, err := judge.Run(ctx, sample)
	if err != nil {
		return Classification{}, err
	}
	return n.classification(outputs)
}

// ClassifyAll classifies samples that are already prepared.
func (n *Network) ClassifyAll(ctx context.Context, set Samples) (results []Classification, err error) {
	judge, err := n.judge()
	if err != nil {
		return nil, err
	}
	var failure error
	err = judge.Each(ctx, set, func(outputs []float32) {
		for row := range slices.Chunk(outputs, judge.OutputSize()) {
			c, err := n.classification(row)
			if err != nil && failure == nil {
				failure = fmt.Errorf("sample %d: %w", len(results)+1, err)
			}
			results = append(results, c)
		}
	})
	return results, cmp.Or(err, failure)
}

// withNovelty returns a network that gives each sample's novelty after its logits, or n if there are no prototypes.
func (n *Network) withNovelty() (*Network, error) {
	p, err := n.model.Prototypes()
	if p == nil || n.opts.Value != "" {
		return n, err
	}
	m := *n.model // the weights are shared
	m.Nodes, m.Tensors = slices.Clip(m.Nodes), maps.Clone(m.Tensors)
	_, novelty := m.AppendNovelty(p)
	m.Append("row", "Reshape", nil,
		m.AddTensor("row.shape", &graph.Tensor{Shape: []int{2}, Ints: []int64{-1, int64(n.OutputSize())}}))
	m.Append("judged", "Concat", graph.Attrs{"axis": 1}, novelty)
	d, err := Describe(&m, m.Output)
	if err != nil {
		return nil, fmt.Errorf("the model's prototypes do not fit it: %w", err)
	}
	return &Network{model: &m, outputShape: d.Shapes[m.Output], chunk: n.chunk, pool: n.pool,
		idle: map[int][]*engine.Runner{}}, nil
}

func (n *Network) classification(outputs []float32) (Classification, error) {
	logits, novelty := outputs[:n.OutputSize()], outputs[n.OutputSize():]
	best := linalg.ArgMax(logits) // sigmoids may round to the same value
	if n.independent {
		linalg.Sigmoid(logits)
	} else {
		linalg.Softmax(logits)
	}
	if math.IsNaN(float64(slices.Max(logits))) {
		return Classification{}, errors.New("the model's output is not finite")
	}
	c := Classification{Class: n.model.ClassName(best), Probability: logits[best],
		Probabilities: make(map[string]float32, len(logits))}
	if len(novelty) > 0 {
		c.Novelty, c.Unknown = novelty[0], !(novelty[0] <= 1)
	}
	for class, p := range logits {
		c.Probabilities[n.model.ClassName(class)] += p // ImageNet has two classes called crane
	}
	return c, nil
}
