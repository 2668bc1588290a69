package experiment

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/atomicfile"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/desk"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/labelfile"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// TableOptions are the settings that [Pick] and [Label] share. Only the data must be given.
type TableOptions struct {
	// Data is a folder of images or sounds, or a table that names them.
	Data string
	// Out is the table of labels, which is added to if it exists. By default it is
	// Data if that is a CSV file, and else labels.csv.
	Out string
	// Model is an ONNX file or a run folder whose features are used, in place of learning some.
	Model string
	// IgnoreLabels passes over the data's own labels, as for folders that are no classes.
	IgnoreLabels bool
	Seed         uint64
	ModelOptions
}

// Picked is the outcome of [Pick].
type Picked struct {
	// Files are the new picks, in the order in which to label them.
	Files []string `json:"files"`
	Table string   `json:"table"`
	// Sheet is a picture of all the rows that wait for a label.
	Sheet string `json:"sheet"`
}

// Pick adds rows with empty labels to a table, for the count samples that are most worth labelling,
// and draws a numbered contact sheet beside it. Filled in, the table is data for [Train].
func Pick(ctx context.Context, count int, opts TableOptions) (*Picked, error) {
	if count < 1 || count > desk.MostOnSheet {
		return nil, usage.Errorf("the count must lie between 1 and %d, not %d", desk.MostOnSheet, count)
	}
	var open closers
	defer open.close()
	table, err := opts.openTable(&open)
	if err != nil {
		return nil, err
	}
	data, m, err := opts.openSamples(ctx, table, &open)
	if err != nil {
		return nil, err
	}
	if data.Unlabeled.Len() == 0 && data.Train.CheckClasses() == nil {
		return nil, fmt.Errorf("every sample of %s has a label: if its folders are no classes, add --ignore-labels",
			opts.Data)
	}
	d, err := desk.Open(ctx, data, table, opts.desk(m))
	if err != nil {
		return nil, err
	}
	p := &Picked{Table: table.Path(),
		Sheet: strings.TrimSuffix(table.Path(), filepath.Ext(table.Path())) + ".sheet.png"}
	if p.Files, err = d.Pick(count); err != nil {
		return nil, fmt.Errorf("%s: %w", opts.Data, err)
	}
	if len(p.Files) < count {
		opts.Observer.note("only %d samples are left to pick, copies aside", len(p.Files))
	}
	sheet, err := d.Sheet(opts.Threads)
	if err != nil {
		return nil, err
	}
	return p, atomicfile.Write(p.Sheet, sheet)
}

func isCSV(path string) bool { return strings.EqualFold(filepath.Ext(path), ".csv") }

func (o TableOptions) table() string {
	if o.Out == "" && isCSV(o.Data) {
		return o.Data
	}
	return cmp.Or(o.Out, "labels.csv")
}

// TrainArguments returns those of the command wtaonnx that trains on the table.
func (o TableOptions) TrainArguments() []string {
	arguments := []string{"train", "--data", o.table()}
	if o.Size != 0 && o.Model == "" {
		arguments = append(arguments, "--size", fmt.Sprint(o.Size))
	}
	return arguments
}

func (o TableOptions) openTable(open *closers) (*labelfile.File, error) {
	switch {
	case o.Data == "":
		return nil, usage.Errorf("no data is given")
	case !isCSV(o.table()):
		return nil, usage.Errorf("%s is to hold a table, so its name must end in .csv", o.Out)
	case o.Model == "" && o.Given():
		return nil, usage.Errorf("the scale, mean, deviation and BGR describe the input of a model, and none is given")
	case o.check() != nil:
		return nil, o.check()
	}
	table, err := labelfile.Open(o.table())
	if err != nil {
		return nil, fmt.Errorf("%w; --out names another table", err)
	}
	open.add(table.Close)
	return table, nil
}

// openSamples reads the model, if there is one, and the data as training on the table would.
func (o TableOptions) openSamples(ctx context.Context, table *labelfile.File, open *closers) (data *dataset.Data,
	m *graph.Model, err error) {
	if o.Model != "" {
		if m, err = o.openModel(o.Model); err != nil {
			return nil, nil, err
		}
		o.noteAssumptions(m)
	}
	reading := o.reading(m, o.Seed)
	if reading.PoolOnly = o.IgnoreLabels; table.Rows() != nil {
		reading.Table, reading.LabelColumn = table.Path(), ""
	}
	data, err = open.data(ctx, o.Data, nil, reading, o.Observer)
	if refusal := err; refusal != nil && reading.Table != "" && !reading.PoolOnly {
		// A slip among the labels must not keep anyone from correcting it.
		reading.PoolOnly = true
		if data, err = open.data(ctx, o.Data, nil, reading, o.Observer); err == nil {
			o.Observer.note("training will refuse the labels as they are: %v", refusal)
		}
	}
	if err == nil && m != nil {
		err = checkUnits(m, data.Pool())
	}
	return data, m, err
}

func (o TableOptions) desk(m *graph.Model) desk.Options {
	return desk.Options{Model: m,
		Seed: o.Seed, Threads: o.Threads, Note: o.Observer.say, Progress: o.Observer.progress}
}
