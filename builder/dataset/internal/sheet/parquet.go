package sheet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
)

const parquetMagic = "PAR1"

// parquetFile is an open file, with its columns sorted by use.
type parquetFile struct {
	*parquet.File
	// media is the first column that holds whole files, if any. plain are those of text and numbers.
	media *parquet.Column
	plain []*parquet.Column
}

func openParquet(content *io.SectionReader) (*parquetFile, error) {
	file, err := parquet.OpenFile(content, content.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("the Parquet file cannot be read: %w", err)
	}
	if file.NumRows() > maxCells {
		return nil, errTooManyCells
	}
	f := &parquetFile{File: file}
	for _, field := range file.Root().Columns() {
		columns := leaves(field)
		binary := slices.IndexFunc(columns, f.isBinary)
		if binary < 0 {
			f.plain = append(f.plain, columns...)
		} else if f.media == nil && columns[binary].MaxRepetitionLevel() == 0 {
			f.media = columns[binary]
		}
	}
	return f, nil
}

func leaves(field *parquet.Column) (columns []*parquet.Column) {
	if field.Leaf() {
		return []*parquet.Column{field}
	}
	for _, child := range field.Columns() {
		columns = append(columns, leaves(child)...)
	}
	return columns
}

// isBinary looks at a value too, since old writers do not mark their text as such.
func (f *parquetFile) isBinary(column *parquet.Column) (binary bool) {
	if column.Type().Kind() != parquet.ByteArray || column.Type().LogicalType() != nil {
		return false
	}
	// Damage is reported when the column is read.
	_ = f.eachValue(column, func(_ int, value parquet.Value) error {
		binary = !utf8.Valid(value.ByteArray()) || slices.Contains(value.ByteArray(), 0)
		return io.EOF
	})
	return binary
}

// eachValue visits the values of a column that are not null, with their rows.
func (f *parquetFile) eachValue(column *parquet.Column, visit func(row int, value parquet.Value) error) error {
	row, values := -1, make([]parquet.Value, 256)
	read := func(chunk parquet.ColumnChunk) error {
		reader := parquet.NewColumnChunkValueReader(chunk)
		defer reader.Close()
		for {
			n, err := reader.ReadValues(values)
			for _, value := range values[:n] {
				if value.RepetitionLevel() == 0 {
					row++
				}
				if row < 0 || int64(row) >= f.NumRows() {
					return errors.New("a column has more rows than the table")
				}
				if value.IsNull() {
					continue
				}
				if err := visit(row, value); err != nil {
					return err
				}
			}
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
	}
	for _, group := range f.RowGroups() {
		if err := read(group.ColumnChunks()[column.Index()]); err != nil {
			return err
		}
	}
	return nil
}

// embeddedName names the file in a row, so that it differs from those of other tables.
func embeddedName(table string, row int) string {
	return strings.ReplaceAll(strings.TrimSuffix(table, ".parquet"), "/", "-") + "#" + strconv.Itoa(row)
}

func readParquet(name string, content *io.SectionReader) ([]Sheet, error) {
	f, err := openParquet(content)
	if err != nil {
		return nil, err
	}
	width := len(f.plain) + 1
	if f.NumRows()*int64(width) > maxCells {
		return nil, errTooManyCells
	}
	headings, cells := make([]string, width), make([]string, int(f.NumRows())*width)
	room := maxPacked
	for i, column := range f.plain {
		headings[i] = headingOf(column)
		err := f.readColumn(column, &room, func(row int, cell string) { cells[row*width+i] = cell })
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", headings[i], err)
		}
	}
	var table grid
	for row := range int(f.NumRows()) {
		if f.media != nil {
			headings[width-1], cells[row*width+width-1] = "file", embeddedName(name, row)
		}
		if err := table.add(row+1, cells[row*width:][:width]); err != nil {
			return nil, err
		}
	}
	return []Sheet{{Readings: table.reading(headings), Embeds: f.media != nil}}, nil
}

// headingOf returns a column's innermost name, but for those that only wrap a list's items.
func headingOf(column *parquet.Column) string {
	path := column.Path()
	if n := len(path); n > 2 && path[n-2] == "list" {
		return path[n-3]
	}
	return column.Name()
}

// readColumn gives the cells of a column to put, and takes their size from room.
func (f *parquetFile) readColumn(column *parquet.Column, room *int, put func(row int, cell string)) error {
	classes := f.classNames(column)
	var list []string
	last := 0
	flush := func() {
		if len(list) > 0 {
			put(last, listCell(list))
		}
	}
	defer flush()
	return f.eachValue(column, func(row int, value parquet.Value) error {
		if row != last {
			flush()
			list, last = list[:0], row
		}
		cell := value.String()
		if class, err := strconv.Atoi(cell); err == nil && class >= 0 && class < len(classes) {
			cell = classes[class]
		} else if classes != nil && class < 0 {
			return nil
		}
		if *room -= len(cell) + 1; *room < 0 {
			return tooLarge(maxPacked)
		}
		if list = append(list, cell); len(list) > maxCells {
			return errTooManyCells
		}
		return nil
	})
}

// classNames returns the names that Hugging Face records for a column's numbers.
func (f *parquetFile) classNames(column *parquet.Column) []string {
	var metadata struct {
		Info struct {
			Features map[string]struct{ Names []string }
		}
	}
	recorded, _ := f.Lookup("huggingface")
	_ = json.Unmarshal([]byte(recorded), &metadata) // features of other shapes name no classes
	return metadata.Info.Features[column.Path()[0]].Names
}

// EmbedsFiles reports whether a table holds images or sounds themselves, as Parquet can.
func EmbedsFiles(content *io.SectionReader) (embeds bool, err error) {
	defer recovered(&err)
	f, err := openParquet(content)
	return err == nil && f.media != nil, err
}

// EachEmbedded visits the files that a table embeds. Their names, which have no
// extension, stand in their place in the rows that [Read] returns.
func EachEmbedded(name string, content *io.SectionReader, visit func(name string, file []byte) error) (err error) {
	defer recovered(&err)
	f, err := openParquet(content)
	if err != nil || f.media == nil {
		return err
	}
	return f.eachValue(f.media, func(row int, value parquet.Value) error {
		return visit(embeddedName(name, row), value.ByteArray())
	})
}
