// Package sheet turns tables of any format into rows of text: delimited text,
// JSON, workbooks and Parquet. It gives the cells no meaning.
package sheet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/internal/text"
)

const (
	// maxText bounds delimited text, and maxPacked the other formats once unpacked.
	maxText   = 2 << 30
	maxPacked = 256 << 20
	// maxCells bounds the formats in which a few bytes can stand for many cells.
	maxCells = 20_000_000
)

var (
	errTooManyCells = fmt.Errorf("the table has more than %d million cells", maxCells/1_000_000)
	jsonName        = regexp.MustCompile(`(?i)\.(nd)?jsonl?(\.(gz|xz|bz2|zst))?$`)
)

// Row is a row that is not empty, with its cells trimmed. A cell of several
// values holds them as a JSON list.
type Row struct {
	Line  int
	Cells []string
}

// Cell returns the text in a column, which is empty if the row has no such column.
func (r Row) Cell(column int) string {
	if column < 0 || column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

// Sheet is one table. Only a workbook has several, and names for them.
type Sheet struct {
	Name string
	// Readings are the ways to divide it into cells, the likeliest first.
	Readings []Reading
	// Legacy is set for text that is not Unicode, and was taken as Windows-1252.
	Legacy bool
	// Embeds is set if the rows stand for files within the table, as [EachEmbedded] gives them.
	Embeds bool
}

// Reading is one division of a table into cells.
type Reading struct {
	Rows iter.Seq[Row]
	// Headed is set where the format makes the first row the headings.
	Headed bool
	// Words is set where spaces divide the cells, so that one value may fill several.
	Words bool
}

// Read returns the tables in a file, given its path.
func Read(name string, content *io.SectionReader) (sheets []Sheet, err error) {
	defer recovered(&err)
	switch {
	case startsWith(content, parquetMagic):
		return readParquet(name, content)
	case startsWith(content, "PK\x03\x04"):
		return readWorkbook(content)
	case startsWith(content, "\xd0\xcf\x11\xe0"):
		return nil, errors.New("the workbook has a password or Excel's old format: save it as plain .xlsx")
	}
	limit, isJSON := int64(maxText), jsonName.MatchString(name)
	if isJSON {
		limit = maxPacked
	}
	if content.Size() > limit {
		return nil, tooLarge(limit)
	}
	var data bytes.Buffer
	data.Grow(int(content.Size()) + bytes.MinRead)
	if _, err := data.ReadFrom(io.NewSectionReader(content, 0, content.Size())); err != nil {
		return nil, err
	}
	decoded, sheet := text.Decode(data.Bytes()), Sheet{Legacy: text.IsLegacy(data.Bytes())}
	if !isJSON {
		sheet.Readings = readDelimited(decoded)
	} else if sheet.Readings, err = readJSON(decoded); err != nil {
		return nil, err
	}
	return []Sheet{sheet}, nil
}

func startsWith(content io.ReaderAt, magic string) bool {
	head := make([]byte, len(magic))
	n, _ := content.ReadAt(head, 0) // a failure returns when the file is read
	return string(head[:n]) == magic
}

func tooLarge(limit int64) error { return fmt.Errorf("the table is larger than %d MiB", limit>>20) }

// recovered turns a library's panic at a damaged file into an error.
func recovered(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the file is damaged: %v", cause)
	}
}

// newRow trims the cells in place, and reports whether any is left.
func newRow(line int, cells []string) (Row, bool) {
	for i, cell := range cells {
		cells[i] = text.FromCell(strings.TrimSpace(cell))
	}
	return Row{line, cells}, slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

// grid collects the rows of a format that is read all at once.
type grid struct {
	rows  []Row
	cells int
}

func (g *grid) add(line int, cells []string) error {
	if g.cells += len(cells); g.cells > maxCells {
		return errTooManyCells
	}
	if row, ok := newRow(line, cells); ok {
		g.rows = append(g.rows, row)
	}
	return nil
}

// reading returns the rows under their headings, if the format has any.
func (g *grid) reading(headings []string) []Reading {
	if headings != nil {
		g.rows = slices.Insert(g.rows, 0, Row{Cells: headings})
	}
	return []Reading{{Rows: slices.Values(g.rows), Headed: headings != nil}}
}

// listCell returns the cell that holds the values.
func listCell(values []string) string {
	if len(values) < 2 {
		return strings.Join(values, "")
	}
	list, _ := json.Marshal(values) // cannot fail for this type
	return string(list)
}
