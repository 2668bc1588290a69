package experiment

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// Prediction is the likeliest class of a file, or of a row in one.
type Prediction struct {
	File string `json:"file"`
	// Class is a name or, where the model has none, a position counted from 0.
	Class       string  `json:"class,omitempty"`
	Probability float32 `json:"probability,omitempty"`
	// Probabilities has an entry for each class.
	Probabilities map[string]float32 `json:"probabilities,omitempty"`
	// Unknown is set where the sample is unlike those that the model learned from. It still has a class.
	Unknown bool `json:"unknown"`
	// Error says why the file cannot be read. Then there is no class.
	Error string `json:"error,omitempty"`
}

// MarshalJSON writes only the name and the error of a file that cannot be read.
func (p Prediction) MarshalJSON() ([]byte, error) {
	type plain Prediction
	if p.Error == "" {
		return json.Marshal(plain(p))
	}
	return json.Marshal(struct {
		plain
		Unknown bool `json:"unknown,omitempty"`
	}{plain: plain(p)})
}

// Likeliest returns up to k classes, starting with Class.
func (p Prediction) Likeliest(k int) []string {
	others := slices.DeleteFunc(slices.Collect(maps.Keys(p.Probabilities)), func(c string) bool { return c == p.Class })
	slices.SortFunc(others, func(a, b string) int {
		return cmp.Or(cmp.Compare(p.Probabilities[b], p.Probabilities[a]), cmp.Compare(a, b))
	})
	return append([]string{p.Class}, others...)[:min(max(k, 0), len(p.Probabilities))]
}

// Predict classifies images, arrays and folders of them with an ONNX file or a
// run folder. It prepares each sample as training did. A file that cannot be read
// gets a prediction with an Error.
func Predict(ctx context.Context, model string, files []string, opts ModelOptions) ([]Prediction, error) {
	m, err := opts.openClassifier(model)
	if err != nil {
		return nil, err
	}
	if p, err := m.Prototypes(); err != nil {
		return nil, fmt.Errorf("%s: %w", model, err)
	} else if p == nil && m.Metadata[graph.PrototypesKey] != "" {
		opts.Observer.note("%s has changed since it got its prototypes, so it calls nothing unknown", model)
	}
	var open closers
	defer open.close()
	data, err := open.files(ctx, files, m, opts)
	if err != nil {
		return nil, err
	}
	network, err := builder.Compile(m, builder.RunOptions{Threads: opts.Threads})
	if err != nil {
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
			c := classes[i]
			predictions = append(predictions, Prediction{File: data.Unlabeled.Name(i), Class: c.Class,
				Probability: c.Probability, Probabilities: c.Probabilities, Unknown: c.Unknown})
		}
	}
	return predictions, nil
}
