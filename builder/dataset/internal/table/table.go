package table

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/wtaonnx/wtaonnx/internal/text"

	"golang.org/x/text/unicode/norm"
)

// ErrNoImages reports a table that is about something else.
var ErrNoImages = errors.New("no column names any of the images")

// ErrNoLabels reports a table of images without an evident column of labels.
var ErrNoLabels = errors.New("no column of labels")

// Options says how to read a table.
type Options struct {
	// LabelColumn is the heading of the labels. By default it is one of the
	// usual headings or the only other column.
	LabelColumn string
	// NeedHeading rules out the only other column if it has an unusual heading.
	NeedHeading bool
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
}

// Headings are compared by [headingKey]. Those of labels are in order of preference.
var (
	labelHeadings = []string{"label", "labels", "labelname", "class", "classname", "classes", "category", "target",
		"species", "diagnosis", "classid", "labelid", "y"}
	splitHeadings = []string{"split", "set", "subset", "dataset", "partition", "usage"}
	// noLabel lists how spreadsheets and pandas write a missing value.
	noLabel    = []string{"#n/a", "n/a", "nan", "null", "<na>", "?", "unlabeled", "unlabelled"}
	wholeFloat = regexp.MustCompile(`^(-?\d+)[.,]0{1,2}$`)
)

func headingKey(heading string) string {
	return strings.NewReplacer(" ", "", "_", "", "-", "").Replace(fold(heading))
}

type record struct {
	line  int
	cells []string
}

func (r record) cell(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

// Read parses a table about the images in the index. With ErrNoLabels it returns
// the rows too, which may still assign splits.
func Read(data []byte, images *Index, opts Options) ([]Row, error) {
	records, columns := bestReading(text.Decode(data), images)
	if columns == nil {
		return nil, ErrNoImages
	}
	names := columns[0]
	first := slices.IndexFunc(records, func(r record) bool {
		found, _ := images.find(r.cell(names), false)
		return found != nil
	})
	header, start := findHeader(records, first, names, opts.LabelColumn)
	records = records[start:]
	names, err := nameColumn(header, records, columns, images)
	if err != nil {
		return nil, err
	}
	splits, splitOf := splitColumn(header, records)
	labels, noLabels := labelColumn(header, records, names, splits, opts)
	if noLabels != nil && !errors.Is(noLabels, ErrNoLabels) {
		return nil, noLabels
	}
	var rows []Row
	for _, r := range records {
		row := Row{Line: r.line, Name: r.cell(names), Image: -1, Label: cleanLabel(r.cell(labels)),
			Split: splitOf(r.cell(splits))}
		if row.Name == "" || row.Name == header.cell(names) || strings.HasPrefix(row.Name, "#") && len(r.cells) == 1 {
			continue
		}
		if strings.Contains(strings.Join(r.cells, ""), "\n") && swallowsRows(r, images) {
			return nil, fmt.Errorf("line %d: a quotation mark is not closed", r.line)
		}
		if extra := len(header.cells); noLabels == nil && extra > 0 && len(r.cells) > extra &&
			strings.Join(r.cells[extra:], "") != "" {
			return nil, fmt.Errorf(
				"line %d has %d cells under %d headings: put quotation marks around a cell that contains the separator",
				r.line, len(r.cells), extra)
		}
		if row.Image, err = images.only(row, opts); err != nil && noLabels == nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, noLabels
}

// swallowsRows reports whether a cell of several lines holds other rows of the table.
func swallowsRows(r record, images *Index) bool {
	_, rest, _ := strings.Cut(strings.Join(r.cells, ","), "\n")
	return slices.ContainsFunc(strings.FieldsFunc(rest,
		func(c rune) bool { return strings.ContainsRune(separators+"\n", c) }), func(cell string) bool {
		found, _ := images.find(strings.TrimSpace(cell), false)
		return found != nil
	})
}

// only returns the one image that a row names, or -1.
func (x *Index) only(row Row, opts Options) (int, error) {
	found, _ := x.find(row.Name, true)
	if len(found) > 1 && opts.Prefer != nil {
		preferred := slices.DeleteFunc(slices.Clone(found), func(i int) bool { return !opts.Prefer(i, row.Split) })
		if len(preferred) > 0 {
			found = preferred
		}
	}
	switch len(found) {
	case 0:
		return -1, nil
	case 1:
		return found[0], nil
	}
	return -1, fmt.Errorf("line %d: %q could be %s or %s; give the folder and the extension", row.Line, row.Name,
		x.paths[found[0]], x.paths[found[1]])
}

func cleanLabel(label string) string {
	label = strings.Join(strings.FieldsFunc(label, func(r rune) bool {
		return unicode.IsSpace(r) ||
			unicode.IsControl(r)
	}), " ")
	label = norm.NFC.String(wholeFloat.ReplaceAllString(label, "$1"))
	if slices.Contains(noLabel, strings.ToLower(label)) {
		return ""
	}
	return label
}
