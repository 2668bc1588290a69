package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/wta/internal/feed"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// ModelOptions say how to feed a model that exists. The zero value works.
type ModelOptions struct {
	Reading
	Pixels
	// Classes names the model's outputs in order, where its file does not. A
	// single name is a text file that lists them.
	Classes []string
	// Threads is all cores by default.
	Threads  int
	Observer Observer
}

func (o ModelOptions) check() error { return cmp.Or(o.Reading.check(o.Threads), o.Check()) }

// checkUnits refuses to feed a model of images what is not pixels.
func checkUnits(m *graph.Model, set *dataset.Set) error {
	if set.Signal && !m.Input.Signal {
		return errors.New("the model takes pixels, but the arrays are neither in 0..1 nor whole numbers in 0..255: " +
			"scale them, or mark them as a signal to feed them as they are")
	}
	return nil
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, secondErr := os.Stat(b)
	return err == nil && secondErr == nil && os.SameFile(first, second)
}

// readModel reads an ONNX file, or the best weights of a run folder.
func readModel(path string, o Observer) (*graph.Model, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return export.ReadFile(path)
	}
	run, err := Open(path)
	if err != nil {
		return nil, err
	}
	m, err := run.Model()
	if err == nil && run.Result == nil {
		o.note("%s has not finished: these are its best weights so far", path)
	}
	return m, err
}

// openModel reads a model and settles what it takes.
func (o ModelOptions) openModel(path string) (*graph.Model, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	m, err := readModel(path, o.Observer)
	if err != nil {
		return nil, err
	}
	if err := (feed.Stated{Size: o.Size, Signal: o.Signal, Pixels: o.Pixels, Classes: o.Classes}).Apply(m,
		o.Observer.say); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// openClassifier is openModel for a model that has to run to its end.
func (o ModelOptions) openClassifier(path string) (*graph.Model, error) {
	m, err := o.openModel(path)
	if err != nil {
		return nil, err
	}
	if _, err := builder.Classes(m); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// noteAssumptions says how a model is fed, where neither its file nor the user has.
func (o ModelOptions) noteAssumptions(m *graph.Model) {
	if feed.Unstated(m) {
		o.Observer.say(feed.Describe(m.Input))
	}
}

// reading returns the options that fit samples to a model, which may be nil.
func (o ModelOptions) reading(m *graph.Model, seed uint64) dataset.Options {
	opts := dataset.Options{Size: o.Size, Signal: o.Signal, Layout: o.Layout, LabelColumn: o.LabelColumn,
		Limit: o.Limit, Seed: seed,
		Progress: func(stage string, done, total int) {
			o.Observer.progress(Progress{Stage: stage, Done: done, Total: total})
		}}
	if m != nil {
		opts.Shape, opts.Signal, opts.Crop, opts.Rate = m.Input.Shape, m.Input.Signal, m.Input.Crop, m.Input.Rate
	}
	return opts
}

// closers is what a verb has opened or locked.
type closers []func()

func (c *closers) add(closer func()) { *c = append(*c, closer) }

func (c *closers) close() {
	for _, closer := range *c {
		closer()
	}
}

// data reads the data at path, or else in fsys, and passes its notes on.
func (c *closers) data(ctx context.Context, path string, fsys fs.FS, opts dataset.Options,
	o Observer) (data *dataset.Data, err error) {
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
	c.keep(data, o)
	return data, nil
}

// files reads samples without labels for a model to run on, and passes their notes on.
func (c *closers) files(ctx context.Context, paths []string, m *graph.Model, o ModelOptions) (*dataset.Data, error) {
	o.noteAssumptions(m)
	data, err := dataset.ReadFiles(ctx, paths, o.reading(m, 0))
	if err != nil {
		return nil, err
	}
	c.keep(data, o.Observer)
	return data, checkUnits(m, data.Unlabeled)
}

func (c *closers) keep(data *dataset.Data, o Observer) {
	c.add(func() { data.Close() })
	for _, note := range data.Notes {
		o.say(note)
	}
}
