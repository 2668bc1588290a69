package experiment

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// sets are a run's samples, by what they may be used for.
type sets struct {
	// train and val hold every label that may reach the model. pool has none.
	train, val, test, pool *dataset.Set
	// guessable is the part of pool that self-training may give labels to.
	guessable *dataset.Set
	// heldOut is set where test was split off the training samples.
	heldOut   bool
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
		err = usagef("no data is given")
	}
	if err != nil {
		return nil, err
	}
	o.notes(data)
	return data, nil
}

// load reads and divides the data of a run, fitted to a model if there is one.
// The caller closes s, even after an error.
func (s *sets) load(ctx context.Context, settings Settings, m *graph.Model) (err error) {
	s.splitSeed = settings.Seed
	opts := settings.options(s.splitSeed, settings.Observer)
	if m != nil {
		// Another split would test the model on samples that it has learned from.
		if trained := provenanceOf(m); trained.HeldOut != "" {
			s.splitSeed = trained.SplitSeed
		}
		opts.Shape, opts.Signal, opts.Seed = m.Input.Shape, m.Input.Signal, s.splitSeed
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
	s.opened = append(s.opened, more)
	return s.addUnlabelled(ctx, more.Pool(), settings)
}

func (s *sets) addUnlabelled(ctx context.Context, more *dataset.Set, settings Settings) error {
	fresh, err := without(ctx, settings.Threads, more, s.pool, s.val, s.test)
	if err != nil {
		return err
	}
	if known := more.Len() - fresh.Len(); known > 0 {
		settings.Observer.note("%d samples of %s are also in the data, perhaps in its test set, and are left out", known, settings.Unlabeled)
	}
	if fresh.Len() == 0 {
		return nil
	}
	alike, err := resemble(s.pool, fresh)
	if s.pool = s.pool.Join(fresh); alike {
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
		if data.Train, data.Test = holdOut(data.Train, s.splitSeed); data.Test.Len() == 0 {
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
	case settings.Validation != nil:
		settings.Observer.note("the data has its own %d validation samples, so no more are set aside", s.val.Len())
	}
}
