package experiment

import (
	"cmp"
	"context"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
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
	m, err := opts.openClassifier(model)
	if err != nil {
		return nil, err
	}
	if feed.Unstated(m) {
		opts.Observer.say(feed.Describe(m.Input))
	}
	data, err := dataset.ReadFiles(ctx, files, opts.reading(m, 0))
	if err != nil {
		return nil, err
	}
	defer data.Close()
	for _, note := range data.Notes {
		opts.Observer.say(note)
	}
	network, err := builder.Compile(m, builder.RunOptions{Threads: opts.Threads})
	if err = cmp.Or(err, checkUnits(m, data.Unlabeled)); err != nil {
		return nil, err
	}
	classes, err := network.ClassifyAll(ctx, data.Unlabeled)
	if err != nil {
		return nil, err
	}
	var predictions []Prediction
	for i, unread := 0, data.Unread; i <= len(classes); i++ {
		for ; len(unread) > 0 && unread[0].After == i; unread = unread[1:] {
			predictions = append(predictions, Prediction{File: unread[0].Name, Error: unread[0].Cause})
		}
		if i < len(classes) {
			predictions = append(predictions,
				Prediction{File: data.Unlabeled.Name(i), Class: classes[i].Class, Probability: classes[i].Probability})
		}
	}
	return predictions, nil
}
