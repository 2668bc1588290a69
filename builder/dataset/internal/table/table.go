package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// ErrNoImages reports a table that is about something else.
var ErrNoImages = errors.New("no column names any of the images")

// ErrNoLabels reports a table of images without an evident column of labels.
var ErrNoLabels = errors.New("no column of labels")

// Options says how to read a table.
type Options struct {
	// LabelColumn is the heading of the labels. By default it is one of the
	// usual headings or, unless NeedHeading is set, the only other column.
	LabelColumn string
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
	labelHeadings = []string{"label", "labels", "labelname", "class", "classname", "classes", "category", "target", "species", "diagnosis", "classid", "labelid", "y"}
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

// Text decodes a text file, with any kind of line ending.
func Text(data []byte) (string, error) {
	var plain encoding.Encoding = charmap.Windows1252 // what Excel writes unless told otherwise
	if utf8.Valid(data) {
		plain = unicode.UTF8
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(plain.NewDecoder()), data)
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), err
}

// Read parses a table about the images in the index.
func Read(data []byte, images *Index, opts Options) ([]Row, error) {
	text, err := Text(data)
	if err != nil {
		return nil, err
	}
	records, names := bestReading(text, images)
	first := slices.IndexFunc(records, func(r record) bool { found, _ := images.find(r.cell(names), false); return found != nil })
	if first < 0 {
		return nil, ErrNoImages
	}
	header, start := findHeader(records, first, names, opts.LabelColumn)
	records = records[start:]
	splits := header.column(splitHeadings...)
	labels, err := labelColumn(header, records, names, splits, opts)
	if err != nil {
		return nil, err
	}
	var rows []Row
	for _, r := range records {
		row := Row{Line: r.line, Name: r.cell(names), Image: -1, Label: cleanLabel(r.cell(labels)), Split: r.cell(splits)}
		if row.Name == "" || row.Name == header.cell(names) || strings.HasPrefix(row.Name, "#") && len(r.cells) == 1 {
			continue
		}
		if strings.Contains(strings.Join(r.cells, ""), "\n") && swallowsRows(r, images) {
			return nil, fmt.Errorf("line %d: a quotation mark is not closed", r.line)
		}
		if extra := len(header.cells); extra > 0 && len(r.cells) > extra && strings.Join(r.cells[extra:], "") != "" {
			return nil, fmt.Errorf("line %d has %d cells under %d headings: put quotation marks around a cell that contains the separator", r.line, len(r.cells), extra)
		}
		if row.Image, err = images.only(row, opts); err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// swallowsRows reports whether a cell of several lines holds other rows of the table.
func swallowsRows(r record, images *Index) bool {
	_, rest, _ := strings.Cut(strings.Join(r.cells, ","), "\n")
	return slices.ContainsFunc(strings.FieldsFunc(rest, func(c rune) bool { return strings.ContainsRune(separators+"\n", c) }), func(cell string) bool {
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
	return 0, fmt.Errorf("line %d: %q could be %s or %s; give the folder and the extension", row.Line, row.Name, x.paths[found[0]], x.paths[found[1]])
}

func cleanLabel(label string) string {
	label = norm.NFC.String(wholeFloat.ReplaceAllString(label, "$1"))
	if slices.Contains(noLabel, strings.ToLower(label)) {
		return ""
	}
	return label
}

const (
	separators = ",;\t|"
	// trialRows is how many rows, spread over the table, choose the column of names.
	trialRows  = 1000
	maxColumns = 4096
)

// bestReading splits the text by the separator under which one column names the
// most images, and returns that column.
func bestReading(text string, images *Index) (best []record, names int) {
	bestScore := 0
	for _, separator := range separators + " " {
		if separator != ',' && !strings.ContainsRune(text, separator) || separator == ' ' && bestScore > 0 {
			continue
		}
		records := split(text, separator)
		type hit struct{ column, image int }
		seen, scores := map[hit]bool{}, map[int]int{}
		for i := 0; i < len(records); i += 1 + len(records)/trialRows {
			for column, cell := range records[i].cells {
				found, withExtension := images.find(cell, false)
				if found == nil || seen[hit{column, found[0]}] {
					continue
				}
				// Row numbers and numeric labels can pass for names without extensions.
				seen[hit{column, found[0]}] = true
				scores[column] += 2
				if withExtension {
					scores[column] += 4
				}
				if len(records[i].cells) > 1 {
					scores[column]++
				}
			}
		}
		for column := range maxColumns {
			// pandas writes row numbers under an empty heading.
			if len(records) > 0 && column == 0 && records[0].cell(0) == "" && scores[0] > 0 {
				scores[0] = (scores[0] + 1) / 2
			}
			if scores[column] > bestScore {
				best, names, bestScore = records, column, scores[column]
			}
		}
	}
	return best, names
}

// split returns the records that are not empty, with their cells trimmed.
func split(text string, separator rune) []record {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t'
	var records []record
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) { // with lazy quotes and any number of cells, there is no other error
			return records
		}
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		if slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
			line, _ := reader.FieldPos(0)
			records = append(records, record{line, cells[:min(len(cells), maxColumns)]})
		}
	}
}

// findHeader returns the headings, if any, and the position of the first row of
// data, given the first row that names an image.
func findHeader(records []record, first, names int, labelHeading string) (header record, start int) {
	for i := first - 1; i >= 0; i-- {
		if r := records[i]; len(r.cells) > 1 && r.column(append([]string{labelHeading}, labelHeadings...)...) >= 0 {
			return r, i + 1
		}
	}
	// Rows above that name files are data, whose images are missing.
	for start = first; start > 0 && strings.ContainsAny(records[start-1].cell(names), ".0123456789") && len(records[start-1].cells) == len(records[first].cells); {
		start--
	}
	if start > 0 && len(records[start-1].cells) > 1 {
		header = records[start-1]
	}
	return header, start
}

// column returns the column under the first of the headings that r has, or -1.
func (r record) column(headings ...string) int {
	for _, heading := range headings {
		key := headingKey(heading)
		if i := slices.IndexFunc(r.cells, func(cell string) bool { return key != "" && headingKey(cell) == key }); i >= 0 {
			return i
		}
	}
	return -1
}

func labelColumn(header record, records []record, names, splits int, opts Options) (int, error) {
	headings := labelHeadings
	if opts.LabelColumn != "" {
		headings = []string{opts.LabelColumn}
	}
	if column := header.column(headings...); column >= 0 && column != names {
		if again := (record{cells: header.cells[column+1:]}); again.column(header.cells[column]) >= 0 {
			return 0, fmt.Errorf("line %d: two columns are headed %q", header.line, header.cells[column])
		}
		return column, nil
	}
	if opts.LabelColumn != "" {
		return 0, fmt.Errorf("no column is headed %q; the headings are %q", opts.LabelColumn, header.cells)
	}
	var others []int
	for _, r := range records {
		for column, cell := range r.cells {
			rowNumber := column == 0 && header.cells != nil && header.cell(0) == ""
			if cell != "" && column != names && column != splits && !rowNumber && len(others) < 2 && !slices.Contains(others, column) {
				others = append(others, column)
			}
		}
	}
	if len(others) == 1 && !opts.NeedHeading {
		return others[0], nil
	}
	shown := header
	if shown.cells == nil {
		shown = records[0]
	}
	return 0, fmt.Errorf("%w among %q (line %d): head one \"label\", or name it with --label-column", ErrNoLabels, shown.cells, shown.line)
}
