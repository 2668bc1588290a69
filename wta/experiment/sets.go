package experiment

import (
	"cmp"
	"context"
	"io/fs"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/format1"
	"github.com/wtaonnx/wtaonnx/wta/internal/memory"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// sets are a run's samples, by what they may be used for.
type sets struct {
	// train and val hold every label that may reach the model. pool has none.
	train, val, test, pool *dataset.Set
	// guessable is the part of pool that self-training may give labels to.
	guessable *dataset.Set
	division  *dataset.Division
	memory    memory.Memory
	splitSeed uint64
	opened    []*dataset.Data
}

func (s *sets) close() {
	for _, data := range s.opened {
		data.Close()
	}
}

// openSource reads the data at path, or else in fsys, and passes its notes on.
func openSource(ctx context.Context, path string, fsys fs.FS, opts dataset.Options, o Observer) (data *dataset.Data, err error) {
	switch {
	case path != "":
		data, err = dataset.Open(ctx, path, opts)
	case fsys != nil:
		data, err = dataset.OpenFS(ctx, fsys, opts)
	default:
		err = usage.Errorf("no data is given")
	}
	if err != nil {
		return nil, err
	}
	o.notes(data)
	return data, nil
}

// load reads and divides the data of a run, fitted to a model if there is one.
// The caller closes s, even after an error.
func (s *sets) load(ctx context.Context, settings Settings, m *graph.Model, earlier *Run) (err error) {
	opts, o := settings.options(settings.Seed, settings.Observer), settings.Observer
	if m != nil {
		opts.Shape, opts.Signal, opts.Crop = m.Input.Shape, m.Input.Signal, m.Input.Crop
	}
	if old := format1.SplitOf(m); old.HeldOut != "" {
		opts.Seed = old.Seed
	}
	data := settings.Samples
	if data == nil || settings.Data != "" {
		if data, err = openSource(ctx, settings.Data, settings.FS, opts, o); err != nil {
			return err
		}
		s.opened = append(s.opened, data)
	}
	if earlier != nil && earlier.Format > 1 {
		s.memory = earlier.Inherited
	} else if s.memory, err = format1.Memory(ctx, m, data.Train, o.say); err != nil {
		return err
	}
	s.splitSeed = *cmp.Or(s.memory.SplitSeed, &opts.Seed)
	dividing := dataset.DivideOptions{Labels: settings.Labels, Seed: settings.Seed, SplitSeed: s.splitSeed, Learned: s.memory.Labelled, Threads: settings.Threads, Note: o.Note}
	alike := true
	if settings.Unlabeled != "" && data.Train != nil {
		opts.Shape, opts.Signal, opts.PoolOnly, opts.LabelColumn = data.Train.Shape, data.Train.Signal, true, ""
		more, err := openSource(ctx, settings.Unlabeled, nil, opts, o)
		if err != nil {
			return err
		}
		s.opened, dividing.Unlabeled = append(s.opened, more), more.Pool()
		if alike, err = resemble(data.Pool(), more.Pool()); err != nil {
			return err
		}
	}
	if earlier != nil && earlier.Format == 1 {
		s.division, err = format1.Divide(ctx, data, dividing, earlier.Validation, earlier.Recipe.Validation)
	} else {
		s.division, err = data.Divide(ctx, dividing)
	}
	if err != nil {
		return err
	}
	s.train, s.val, s.test, s.pool, s.guessable = s.division.Train, s.division.Val, s.division.Test, s.division.Pool, s.division.Pool
	if !alike {
		more, err := dividing.Unlabeled.Identify(ctx, settings.Threads)
		s.guessable = s.pool.Without(more)
		o.note("%s looks like other data, which need not show these classes: it serves pretraining, but not self-training", settings.Unlabeled)
		return err
	}
	return nil
}

// setValidationAside settles which labels choose the best weights.
func (s *sets) setValidationAside(ctx context.Context, r Recipe, settings Settings) (err error) {
	if r.Finetune.Steps == 0 || settings.Validation != nil && *settings.Validation == 0 {
		s.division.Val = nil
	} else {
		err = s.division.SetAside(ctx, r.Validation)
	}
	s.train, s.val = s.division.Train, s.division.Val
	return err
}
