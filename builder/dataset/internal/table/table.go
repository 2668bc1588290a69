package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/sheet"
	"github.com/wtaonnx/wtaonnx/internal/text"
)

var (
	// ErrNoImages reports a table that is about something else.
	ErrNoImages = errors.New("no column names any of the images")
	// ErrNoLabels reports a table of images without an evident column of labels.
	ErrNoLabels = errors.New("no column of labels")
	// ErrOnlyNames is an ErrNoLabels for a list, in which no column could be one.
	ErrOnlyNames = fmt.Errorf("%w: it only lists files", ErrNoLabels)
	// ErrPredictions is an ErrNoLabels for a model's answers, which must not be learned from unasked.
	ErrPredictions = fmt.Errorf("%w: it holds predictions", ErrNoLabels)
)

// Options says how to read a table.
type Options struct {
	// LabelColumn is the heading of the labels, or their column's number. By
	// default it is one of the usual headings or the only other column.
	LabelColumn string
	// NeedHeading rules out the only other column if it has an unusual heading.
	NeedHeading bool
	// Doubtful marks a file that may well be no table of labels, such as notes or checksums.
	Doubtful bool
	// Named marks a table that the user chose, and that is taken even if it holds predictions.
	Named bool
	// Prefer picks among images that fit a row equally, given its split.
	Prefer func(image int, split string) bool
}

// Row is one line of a table.
type Row struct {
	Line int
	Name string
	// Image is a position in the index, or -1 if no image has the name.
	Image int
	// Label and Split are empty where the table gives none.
	Label, Split string
	// Picked is set where the table says that the image was chosen for its looks, not at random.
	Picked bool
}

// layout is a table's rows, and what is known of its columns.
type layout struct {
	header  sheet.Row
	records []sheet.Row
	// words and legacy are those of the reading and the sheet.
	words, legacy bool
	// used are the columns that have a meaning already.
	used    map[int]bool
	splitOf func(sheet.Row) string
	labelOf func(sheet.Row) []string
}

// Read interprets a table about the images in the index. With ErrNoLabels it
// returns the rows too, which may still assign splits.
func Read(s sheet.Sheet, images *Index, opts Options) ([]Row, error) {
	t, names, err := findNames(s, images, opts)
	if err != nil {
		return nil, err
	}
	noLabels := t.findColumns(opts)
	if noLabels != nil && !errors.Is(noLabels, ErrNoLabels) {
		return nil, noLabels
	}
	var rows []Row
	found, chosen := 0, columnOf(t.header, "chosen")
	for _, r := range t.records {
		row, err := t.row(r)
		row.Name = r.Cell(names)
		row.Picked = chosen >= 0 && slices.Contains([]string{"picked", "alike"}, fold(r.Cell(chosen)))
		if err == nil && (noLabels == nil || !opts.Doubtful) {
			err = t.checkCells(r, images, noLabels == nil)
		}
		if err != nil {
			return nil, err
		}
		if row.Image, err = images.only(row, opts); err != nil && noLabels == nil {
			return nil, err
		}
		if row.Image >= 0 {
			found++
		} else if err := t.checkEncoding(r, row.Name); err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	if opts.Doubtful && 2*found < len(rows) {
		return nil, ErrNoImages
	}
	return rows, noLabels
}

// row returns what a record says, but for its image.
func (t *layout) row(r sheet.Row) (Row, error) {
	row, labels := Row{Line: r.Line, Image: -1, Split: t.splitOf(r)}, t.labelOf(r)
	if len(labels) > 1 {
		return row, fmt.Errorf("line %d has several labels, %q, but a sample can have only one", r.Line,
			labels[:min(len(labels), 5)])
	}
	row.Label = cmp.Or(labels...)
	return row, t.checkEncoding(r, row.Label)
}

func (t *layout) checkEncoding(r sheet.Row, cell string) error {
	if t.legacy && text.IsGarbled(cell) {
		return fmt.Errorf("line %d: %q is in an encoding other than UTF-8 or Windows-1252: "+
			`save the table as UTF-8 ("CSV UTF-8" in Excel) or as .xlsx`, r.Line, cell)
	}
	return nil
}

// checkCells looks for slips in quoting.
func (t *layout) checkCells(r sheet.Row, images *Index, labelled bool) error {
	if slices.ContainsFunc(r.Cells, func(cell string) bool { return swallowsRows(cell, images) }) {
		return fmt.Errorf("line %d: a quotation mark is not closed", r.Line)
	}
	if width := len(t.header.Cells); labelled && width > 0 && len(r.Cells) > width &&
		strings.Join(r.Cells[width:], "") != "" {
		return fmt.Errorf(
			"line %d has %d cells under %d headings: put quotation marks around a cell that contains the separator",
			r.Line, len(r.Cells), width)
	}
	return nil
}

// swallowsRows reports whether the further lines of a cell are other rows of the table.
func swallowsRows(cell string, images *Index) bool {
	_, lines, _ := strings.Cut(cell, "\n")
	isSeparator := func(c rune) bool { return strings.ContainsRune(sheet.Separators+"\n", c) }
	return slices.ContainsFunc(strings.FieldsFunc(lines, isSeparator), func(cell string) bool {
		return images.Has(strings.TrimSpace(cell))
	})
}
