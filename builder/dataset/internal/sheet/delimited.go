package sheet

import (
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"regexp"
	"strings"
)

// Separators are those of cells, besides the space.
const Separators = ",;\t|"

// excelHint is a first line that tells Excel the separator.
var excelHint = regexp.MustCompile(`^"?sep=."?\n`)

// readDelimited returns a reading for each separator that the text may have.
func readDelimited(content string) (readings []Reading) {
	content = content[len(strings.TrimSuffix(excelHint.FindString(content), "\n")):]
	for _, separator := range Separators + " " {
		if separator == ',' || strings.ContainsRune(content, separator) {
			readings = append(readings, Reading{Rows: split(content, separator), Words: separator == ' '})
		}
	}
	if strings.Contains(content, " ") {
		readings = append(readings, Reading{Rows: splitAfterName(content), Words: true})
	}
	return readings
}

func split(content string, separator rune) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		reader := csv.NewReader(strings.NewReader(content))
		reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator, -1, true
		reader.TrimLeadingSpace = separator != '\t'
		for {
			cells, err := reader.Read()
			if errors.Is(err, io.EOF) { // with lazy quotes and any number of cells, there is no other error
				return
			}
			line, _ := reader.FieldPos(0)
			if row, ok := newRow(line, cells); ok && !yield(row) {
				return
			}
		}
	}
}

var leadingName = regexp.MustCompile(`^.*?\.[a-zA-Z]\w{2,3}(\s|$)`)

// splitAfterName divides lines at their spaces, but for those in a file's name at the start.
func splitAfterName(content string) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		number := 0
		for line := range strings.Lines(content) {
			number++
			name := leadingName.FindString(line)
			cells := strings.Fields(line[len(name):])
			if name != "" {
				cells = append([]string{name}, cells...)
			}
			if row, ok := newRow(number, cells); ok && !yield(row) {
				return
			}
		}
	}
}
