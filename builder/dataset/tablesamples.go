package dataset

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/table"
	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// catalogueRows reads the tables whose rows are samples, such as a CSV of pixels. It returns nil if there are none.
func (l *loader) catalogueRows(tables []*files.File) (*catalogue, error) {
	samples := &arraySamples{loader: l}
	c := &catalogue{samples: samples, tabled: true}
	for _, f := range tables {
		if l.isDoubtful(f) || l.isSubmission(f) {
			continue
		}
		sheets, err := l.sheets(f)
		if err != nil {
			return nil, err
		}
		for _, s := range sheets {
			if !table.HoldsSamples(s) {
				continue
			}
			held, err := table.ReadSamples(s, l.opts.LabelColumn)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", f.Name(), err)
			}
			entries, err := entriesOf(held.Rows, cmp.Or(splitInPath(s.Name), splitInPath(f.Place())))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", f.Name(), err)
			}
			c.entries = append(c.entries, entries...)
			samples.add(l.tableStack(f, s.Name, held))
		}
	}
	if c.entries == nil {
		return nil, nil
	}
	l.mergeSpellings(c)
	return c, nil
}

func (l *loader) tableStack(f *files.File, sheetName string, held *table.Samples) *stack {
	name, shape, lines := f.Name(), l.rowShape(held), make([]int, len(held.Rows))
	for i, row := range held.Rows {
		lines[i] = row.Line
	}
	part := f.Part(sheetName + "\x00" + l.opts.LabelColumn)
	if len(shape) > 1 {
		l.note("each row of %s is read as an image of %s", name, graph.FormatShape(shape))
	}
	return &stack{
		name: name, length: len(lines), rowShape: shape,
		read: func(rows []int, dst []float32) error {
			for i, row := range rows {
				copy(dst[i*held.Width:], held.Values[row*held.Width:][:held.Width])
			}
			return nil
		},
		file:    func(int) *files.File { return part },
		rowName: func(row int) string { return name + ":" + strconv.Itoa(lines[row]) },
	}
}

// rowShape folds a row into the model's input or a square image, where it can be one.
func (l *loader) rowShape(held *table.Samples) []int {
	shape, isSquare := table.PictureShape(held.Width)
	switch model, layout := l.opts.Shape, l.opts.Layout; {
	case layout == "NCL" || len(model) == 2:
		return []int{1, held.Width}
	case len(model) == 3 && model[0] == 1 && graph.Size(model) == held.Width:
		return model[1:]
	case isSquare && layout == "NCHW" && len(shape) == 3:
		return []int{shape[2], shape[0], shape[1]}
	case isSquare && (layout != "" || slices.Min(held.Values) >= 0 && slices.Max(held.Values) <= 255):
		return shape
	}
	return []int{held.Width}
}
