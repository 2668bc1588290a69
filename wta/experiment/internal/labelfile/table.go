// Package labelfile keeps labels in a CSV table that a spreadsheet may edit at the same time.
package labelfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/wtaonnx/wtaonnx/internal/text"
)

// Row is what a line of the table says. File identifies it.
type Row struct {
	Number int
	// Chosen says how the file came to be in the table.
	File, Label, Chosen string
}

// line is a row with all its cells as they were read, so that those of other columns stay.
type line struct {
	Row
	cells []string
}

// The columns of a [Row], in the order of a new table.
const (
	numberColumn = iota
	fileColumn
	labelColumn
	chosenColumn
)

var (
	headings = [...]string{"number", "file", "label", "chosen"}
	// synonyms match the headings in other people's tables.
	synonyms = [...]*regexp.Regexp{
		fileColumn:  regexp.MustCompile(`(?i)^(file|image|img|path|photo|sound|audio)[ _-]?(name|path)?$`),
		labelColumn: regexp.MustCompile(`(?i)^(label|class|category)[ _-]?(s|name)?$`),
	}
	errHeadings = errors.New(`it needs one column headed "file" and one headed "label"`)
)

type table struct {
	separator rune
	// titles are the lines above the header.
	titles  [][]string
	header  []string
	columns [len(headings)]int
	lines   []line
}

func newTable() *table {
	return &table{separator: ',', header: headings[:], columns: [...]int{0, 1, 2, 3}}
}

// parse reads a table, and adds the optional columns that it lacks.
func parse(content []byte) (*table, error) {
	decoded := text.Decode(content)
	if strings.TrimSpace(decoded) == "" {
		return newTable(), nil
	}
	for _, separator := range ",;\t|" {
		reader := csv.NewReader(strings.NewReader(decoded))
		reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
		if t := (&table{separator: separator}); t.readHeader(reader) {
			records, err := reader.ReadAll()
			t.fill(records)
			return t, err
		}
	}
	return nil, errHeadings
}

func (t *table) readHeader(reader *csv.Reader) (found bool) {
	const mostTitles = 20
	for err := error(nil); len(t.titles) <= mostTitles; t.titles = append(t.titles, t.header) {
		if t.header, err = reader.Read(); err != nil { // as it may be under the wrong separator
			return false
		} else if t.find(fileColumn) >= 0 && t.find(labelColumn) >= 0 {
			return true
		}
	}
	return false
}

func (t *table) find(column int) int {
	i := slices.IndexFunc(t.header, func(h string) bool { return strings.EqualFold(plain(h), headings[column]) })
	if i < 0 && column < len(synonyms) && synonyms[column] != nil {
		return slices.IndexFunc(t.header, func(h string) bool { return synonyms[column].MatchString(plain(h)) })
	}
	return i
}

func (t *table) fill(records [][]string) {
	for _, cells := range records {
		t.header = widened(t.header, len(cells))
	}
	for column, heading := range headings {
		if t.columns[column] = t.find(column); t.columns[column] < 0 {
			t.columns[column], t.header = len(t.header), append(t.header, heading)
		}
	}
	for _, cells := range records {
		cells = widened(cells, len(t.header))
		t.lines = append(t.lines, line{t.rowOf(cells), cells})
	}
}

func (t *table) rowOf(cells []string) Row {
	cell := func(column int) string { return plain(cells[t.columns[column]]) }
	number, _ := strconv.Atoi(cell(numberColumn)) // or it has none
	return Row{number, cell(fileColumn), cell(labelColumn), cell(chosenColumn)}
}

func plain(cell string) string { return text.FromCell(strings.TrimSpace(cell)) }

func widened(cells []string, width int) []string {
	return append(slices.Clip(cells), make([]string, max(width-len(cells), 0))...)
}

// with returns a line, which may be a new one, with the cells that a row changes.
func (t *table) with(l line, row Row) line {
	cells, old := slices.Clone(widened(l.cells, len(t.header))), l.values()
	for column, value := range row.values() {
		if value != old[column] {
			cells[t.columns[column]] = text.Cell(value)
		}
	}
	return line{row, cells}
}

func (r Row) values() []string { return []string{strconv.Itoa(r.Number), r.File, r.Label, r.Chosen} }

func (t *table) format() []byte {
	var content bytes.Buffer
	writer := csv.NewWriter(&content)
	writer.Comma = t.separator
	_ = writer.WriteAll(append(slices.Clip(t.titles), t.header)) // a buffer takes all
	for _, l := range t.lines {
		_ = writer.Write(l.cells)
	}
	if writer.Flush(); utf8.RuneCount(content.Bytes()) < content.Len() {
		return append([]byte("\ufeff"), content.Bytes()...) // or Excel would not take it as UTF-8
	}
	return content.Bytes()
}
