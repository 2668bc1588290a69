package experiment

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// sets are a run's samples, by what they may be used for.
type sets struct {
	// train and val hold every label that may reach the model. pool has none.
	train, val, test, pool *dataset.Set
	// guessable is the part of pool that self-training may give labels to.
	guessable *dataset.Set
	// heldOut is set where test was split off the training samples.
	heldOut bool
	opened  []*dataset.Data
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
		err = usagef("no data is given")
	}
	if err != nil {
		return nil, err
	}
	for _, note := range data.Notes {
		o.note("%s", note)
	}
	return data, nil
}

// load reads and divides the data of a run, fitted to an input if there is one.
// The caller closes s, even after an error.
func (s *sets) load(ctx context.Context, settings Settings, input *graph.Input) (err error) {
	opts := settings.options(settings.Seed, settings.Observer)
	if input != nil {
		opts.Shape, opts.Signal = input.Shape, input.Signal
	}
	data := settings.Samples
	if data == nil || settings.Data != "" {
		if data, err = openSource(ctx, settings.Data, settings.FS, opts, settings.Observer); err != nil {
			return err
		}
		s.opened = append(s.opened, data)
	}
	if err := s.divide(*data, settings); err != nil || settings.Unlabeled == "" {
		return err
	}
	opts.Shape, opts.Signal, opts.PoolOnly, opts.LabelColumn = s.train.Shape, s.train.Signal, true, ""
	more, err := openSource(ctx, settings.Unlabeled, nil, opts, settings.Observer)
	if err != nil {
		return err
	}
	s.opened, s.pool = append(s.opened, more), s.pool.Join(more.Pool())
	alike, err := resemble(s.guessable, more.Pool())
	if alike {
		s.guessable = s.pool
	} else if err == nil {
		settings.Observer.note("%s looks like other data, which need not show these classes: it serves pretraining, but not self-training", settings.Unlabeled)
	}
	return err
}

func (s *sets) divide(data dataset.Data, settings Settings) (err error) {
	if err := data.Train.CheckClasses(); err != nil {
		return err
	}
	if s.heldOut = data.Test.Len() == 0; s.heldOut {
		if data.Train, data.Test = holdOut(data.Train, settings.Seed); data.Test.Len() == 0 {
			return errors.New("each class has only one labelled sample, which leaves none to test on")
		}
		settings.Observer.note("the data has no test split, so %d labelled samples are held out as one, by class and by seed", data.Test.Len())
	}
	s.train, s.val, s.test, s.pool = data.Train, data.Val, data.Test, data.Pool()
	if s.guessable = s.pool; settings.Labels == 0 {
		return nil
	}
	if s.val.Len() > 0 {
		settings.Observer.note("the data's own %d validation labels are not among the %d, so they are not used", s.val.Len(), settings.Labels)
	}
	s.val = nil
	if s.train, _, err = s.train.Draw(settings.Labels, settings.Seed); err != nil {
		return fmt.Errorf("outside the test set: %w", err)
	}
	return nil
}

// holdOut splits off a test set: a fifth of each class, or about 5,000 samples.
func holdOut(labelled *dataset.Set, seed uint64) (kept, test *dataset.Set) {
	return labelled.Split(min(0.2, 5000/float64(labelled.Len())), seed)
}

// setValidationAside settles which labels choose the best weights.
func (s *sets) setValidationAside(r Recipe, settings Settings) {
	switch {
	case r.Finetune.Steps == 0 || settings.Validation != nil && *settings.Validation == 0:
		s.val = nil
	case s.val.Len() == 0:
		s.train, s.val = s.train.Split(r.Validation, settings.Seed)
	}
}

// fingerprint changes whenever a sample or a label in the sets does.
func fingerprint(ctx context.Context, threads int, sets ...*dataset.Set) (string, error) {
	mix := func(hash uint64, word uint32) uint64 {
		hash = (hash ^ uint64(word)) * 0x9e3779b97f4a7c15
		return hash<<29 | hash>>35
	}
	pool, total := parallel.New(threads), uint64(1)
	for _, set := range sets {
		if total = mix(total, uint32(set.Len())); set.Len() == 0 {
			continue
		}
		hashes, buffers := make([]uint64, set.Len()), make([][]float32, pool.Threads())
		err := pool.Try(set.Len(), func(part, i int) error {
			if buffers[part] == nil {
				buffers[part] = make([]float32, set.SampleSize())
			}
			err, hash := set.Read(i, buffers[part]), mix(1, uint32(set.Label(i)))
			for _, v := range buffers[part] {
				hash = mix(hash, math.Float32bits(v))
			}
			hashes[i] = hash
			return errors.Join(err, ctx.Err())
		})
		if err != nil {
			return "", err
		}
		for _, hash := range hashes {
			total = mix(mix(total, uint32(hash)), uint32(hash>>32))
		}
	}
	return fmt.Sprintf("%016x", total), nil
}
