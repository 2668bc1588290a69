package experiment

import (
	"context"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta/internal/feed"
)

// Prediction is the likeliest class of a file, or of a row in one.
type Prediction struct {
	File string `json:"file"`
	// Class is a name or, where the model has none, a position counted from 0.
	Class       string  `json:"class,omitempty"`
	Probability float32 `json:"probability,omitempty"`
	// Error says why the file cannot be read. Then there is no class.
	Error string `json:"error,omitempty"`
}

// Predict classifies images, arrays and folders of them with an ONNX file or a
// run folder. It prepares each sample as training did. A file that cannot be read
// gets a prediction with an Error.
func Predict(ctx context.Context, model string, files []string, opts ModelOptions) ([]Prediction, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	m, err := openClassifier(model, opts)
	if err != nil {
		return nil, err
	}
	if feed.Unstated(m) {
		opts.Observer.say(feed.Describe(m.Input))
	}
	names, err := feed.Names(m)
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
		predictions[i] = Prediction{File: samples.Name(i), Class: names[p.Class], Probability: p.Probability}
	}
	if err != nil {
		return nil, err
	}
	for _, file := range slices.Backward(data.Unread) {
		predictions = slices.Insert(predictions, file.After, Prediction{File: file.Name, Error: file.Cause})
	}
	return predictions, nil
}
