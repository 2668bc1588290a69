package experiment

import (
	"archive/zip"
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/wta"
)

// History is what a run has done so far.
type History struct {
	// Layers describes each pretrained layer.
	Layers []wta.Report
	// StartFilters, PretrainedFilters and FinalFilters are the first layer's
	// weights, with a filter in each row. Each is nil until the run gets there.
	StartFilters, PretrainedFilters, FinalFilters *graph.Tensor
	Metrics                                       []Metric
	// The seconds count the steps and their batching, not evaluation or saving.
	PretrainSeconds, FinetuneSeconds float64
}

// Metric is the state of fine-tuning after a step.
type Metric struct {
	Step int
	// Seconds counts fine-tuning only.
	Seconds float64
	// Loss is the mean since the previous metric.
	Loss, Rate float64
	// Validation and Test are nil where they were not measured.
	Validation, Test *Measure
	// Probabilities are the outputs for a few test samples, always the same
	// ones. They are recorded with Test where Settings.Curve is set.
	Probabilities []float32
}

// Measure is part of a [train.Evaluation].
type Measure struct{ Error, BalancedError, Loss float64 }

// checkpoint is everything about a run that changes. It is saved as one file,
// so that its parts always belong together.
type checkpoint struct {
	History
	// Pretrained counts the layers that are done.
	Pretrained int
	// Training is at step zero until fine-tuning has begun.
	Training train.State
	// LossSum adds up the steps since the latest metric.
	LossSum float64
	// Candidate is the step with the lowest validation error yet.
	Candidate      int
	CandidateError float64
	// Diverged is the advice for a run that cannot go on.
	Diverged string

	// last is the model being trained. best is the candidate, or nil if last is as good.
	last, best *graph.Model
}

// The entries of the checkpoint file. Zip gives each a checksum.
const stateEntry, lastEntry, bestEntry = "state.gob", "last", "best"

func (c *checkpoint) models() map[string]**graph.Model {
	return map[string]**graph.Model{lastEntry: &c.last, bestEntry: &c.best}
}

func (c *checkpoint) chosen() *graph.Model {
	if c.best != nil {
		return c.best
	}
	return c.last
}

func (c *checkpoint) encode() ([]byte, error) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	entry, err := archive.CreateHeader(&zip.FileHeader{Name: stateEntry})
	if err == nil {
		err = gob.NewEncoder(entry).Encode(c)
	}
	for name, m := range c.models() {
		if *m == nil || err != nil {
			continue
		}
		var data []byte
		if data, err = export.Marshal(*m, export.Options{Checkpoint: true}); err != nil {
			break
		}
		if entry, err = archive.CreateHeader(&zip.FileHeader{Name: name}); err == nil {
			_, err = entry.Write(data)
		}
	}
	err = errors.Join(err, archive.Close())
	return file.Bytes(), err
}

func (c *checkpoint) decode(archive *zip.Reader) error {
	for _, file := range archive.File {
		// Stored entries cannot be larger than the file.
		if file.Method != zip.Store {
			return fmt.Errorf("%q is compressed", file.Name)
		}
		entry, err := file.Open()
		if err != nil {
			return err
		}
		data, err := io.ReadAll(entry)
		if m := c.models()[file.Name]; err == nil && m != nil {
			*m, err = export.Unmarshal(data)
		} else if err == nil && file.Name == stateEntry {
			err = gob.NewDecoder(bytes.NewReader(data)).Decode(c)
		}
		if err != nil {
			return err
		}
	}
	if c.last == nil || c.StartFilters == nil {
		return errors.New("a part is missing")
	}
	return nil
}

func (r *Run) readCheckpoint() (*checkpoint, error) {
	c := &checkpoint{}
	archive, err := zip.OpenReader(r.folder().path(checkpointFile))
	if err == nil {
		defer archive.Close()
		err = c.decode(&archive.Reader)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s has no weights (%s: %w)", r.Dir, checkpointFile, fs.ErrNotExist)
	case err != nil:
		return nil, fmt.Errorf("%s cannot be read: %w", r.folder().path(checkpointFile), err)
	}
	return c, nil
}

// Model returns the run's best weights or, if it has not finished, the best so far.
func (r *Run) Model() (*graph.Model, error) {
	c, err := r.readCheckpoint()
	if err != nil {
		return nil, err
	}
	return c.chosen(), nil
}

// History returns what the run had done by its latest checkpoint.
func (r *Run) History() (*History, error) {
	c, err := r.readCheckpoint()
	if err != nil {
		return nil, err
	}
	return &c.History, nil
}
