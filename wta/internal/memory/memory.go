// Package memory keeps, in a model's metadata, which samples it has learned from.
package memory

import (
	"encoding/json"
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
)

const key = "wtaonnx.learned"

// Memory names no file and no time, so that the same training gives the same bytes anywhere.
type Memory struct {
	// Labelled holds the samples whose labels were used, and Unlabelled the others.
	Labelled   dataset.Ledger `json:"labelled,omitempty"`
	Unlabelled dataset.Ledger `json:"unlabelled,omitempty"`
	// SplitSeed drew the test set, if one was drawn.
	SplitSeed *uint64 `json:"split_seed,omitempty"`
}

// Of returns what a model remembers, which is nothing if it is nil or was trained elsewhere.
func Of(m *graph.Model) (memory Memory, err error) {
	if m != nil && m.Metadata[key] != "" {
		if err = json.Unmarshal([]byte(m.Metadata[key]), &memory); err != nil {
			err = fmt.Errorf("its metadata %q is damaged: %w", key, err)
		}
	}
	return memory, err
}

// Store writes the memory, with a division's samples added, into a model.
func (memory Memory) Store(m *graph.Model, d *dataset.Division, splitSeed uint64) error {
	memory.Labelled = memory.Labelled.With(d.Train.Join(d.Val))
	memory.Unlabelled = memory.Unlabelled.With(memory.Labelled.Unknown(d.Pool))
	if d.Drawn {
		memory.SplitSeed = &splitSeed
	}
	return m.SetMetadata(key, memory)
}
