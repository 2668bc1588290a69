// Package memory keeps, in a model's metadata, which samples it has learned from.
package memory

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
)

const key = "wtaonnx.learned"

// Memory names no file and no time, so that the same training gives the same bytes anywhere.
type Memory struct {
	// Labelled holds the samples whose labels were used, and Unlabelled the others.
	Labelled   dataset.Ledger `json:"labelled,omitempty"`
	Unlabelled dataset.Ledger `json:"unlabelled,omitempty"`
	// SplitSeed drew the test set, if one was drawn.
	SplitSeed *uint64 `json:"split_seed,omitempty"`
	// Estimate is the error by cross-validation, for when no labelled sample is left to test on.
	Estimate *train.Score `json:"estimate,omitempty"`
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

// Store writes the memory into a model.
func (memory Memory) Store(m *graph.Model) error { return m.SetMetadata(key, memory) }

// With returns the memory of a model that has also learned from a division.
func (memory Memory) With(d *dataset.Division) Memory {
	labelled := memory.Labelled.With(d.Train.Join(d.Val))
	return Memory{Labelled: labelled, Unlabelled: memory.Unlabelled.With(labelled.Unknown(d.Pool)),
		SplitSeed: cmp.Or(d.SplitSeed, memory.SplitSeed)}
}

// NeedsFinetuning is the metadata that marks a model whose later layers do not fit its new filters.
const NeedsFinetuning = "wtaonnx.needs_finetuning"
