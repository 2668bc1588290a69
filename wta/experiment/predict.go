package experiment

import (
	"context"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/train"
)

// Prediction is the likeliest class of a file, or of a row in one.
type Prediction struct {
	File string `json:"file"`
	// Class is a name or, where the model has none, a position counted from 0.
	Class       string  `json:"class"`
	Probability float32 `json:"probability"`
}

// Predict classifies images, arrays and folders of them with an ONNX file or a
// run folder. It prepares each sample as training did.
func Predict(ctx context.Context, model string, files []string, opts ModelOptions) ([]Prediction, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	m, err := openClassifier(model, opts.Reading, opts.Pixels, opts.Observer)
	if err != nil {
		return nil, err
	}
	if needsPixels(m) {
		describeInput(m.Input, opts.Observer)
	}
	names, err := outputNames(m, nil, opts.Observer)
	if err != nil {
		return nil, err
	}
	data, err := dataset.ReadFiles(ctx, files, opts.dataOptions(m, 0))
	if err != nil {
		return nil, err
	}
	defer data.Close()
	samples := data.Unlabeled
	if err := checkUnits(m, samples); err != nil {
		return nil, err
	}
	opts.Observer.notes(data)
	classes, err := train.Predict(ctx, m, samples, builder.RunOptions{Threads: opts.Threads})
	predictions := make([]Prediction, len(classes))
	for i, p := range classes {
		predictions[i] = Prediction{samples.Name(i), names[p.Class], p.Probability}
	}
	return predictions, err
}
