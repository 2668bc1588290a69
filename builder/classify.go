package builder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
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
	logits, err := n.Run(ctx, sample)
	if err != nil {
		return Classification{}, err
	}
	return n.classification(logits)
}

// ClassifyAll classifies samples that are already prepared.
func (n *Network) ClassifyAll(ctx context.Context, set Samples) (results []Classification, err error) {
	var failure error
	err = n.Each(ctx, set, func(outputs []float32) {
		for logits := range slices.Chunk(outputs, n.OutputSize()) {
			c, err := n.classification(logits)
			if err != nil && failure == nil {
				failure = fmt.Errorf("sample %d: %w", len(results)+1, err)
			}
			results = append(results, c)
		}
	})
	return results, cmp.Or(err, failure)
}

func (n *Network) classification(logits []float32) (Classification, error) {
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
	for class, p := range logits {
		c.Probabilities[n.model.ClassName(class)] += p // ImageNet has two classes called crane
	}
	return c, nil
}
