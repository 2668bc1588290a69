package table

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/wtaonnx/wtaonnx/internal/text"
)

const (
	separators = ",;\t|"
	// trialRows is how many rows, spread over the table, choose the column of names.
	trialRows  = 1000
	maxColumns = 4096
)

// split returns the records that are not empty, with their cells trimmed.
func split(content string, separator rune) []record {
	reader := csv.NewReader(strings.NewReader(content))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t'
	var records []record
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) { // with lazy quotes and any number of cells, there is no other error
			return records
		}
		for i, cell := range cells {
			cells[i] = text.FromCell(strings.TrimSpace(cell))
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
	for start = first; start > 0 && strings.ContainsAny(records[start-1].cell(names), ".0123456789") &&
		len(records[start-1].cells) == len(records[first].cells); {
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
		if i := slices.IndexFunc(r.cells,
			func(cell string) bool { return key != "" && headingKey(cell) == key }); i >= 0 {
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
			if cell != "" && column != names && column != splits && !rowNumber && len(others) < 2 &&
				!slices.Contains(others, column) {
				others = append(others, column)
			}
		}
	}
	if len(others) == 1 && (header.cells == nil || !opts.NeedHeading) {
		return others[0], nil
	}
	shown := header
	if shown.cells == nil {
		shown = records[0]
	}
	return -1, fmt.Errorf("%w among %q (line %d): head one \"label\", or name it with --label-column", ErrNoLabels,
		shown.cells, shown.line)
}

// Cells returns the cells of a table under each separator that it may have.
func Cells(data []byte) (readings [][][]string) {
	content := text.Decode(data)
	for _, separator := range separators + " " {
		if separator == ',' || strings.ContainsRune(content, separator) {
			var rows [][]string
			for _, r := range split(content, separator) {
				rows = append(rows, r.cells)
			}
			readings = append(readings, rows)
		}
	}
	return readings
}

// bestReading splits the text by the separator under which one column names the
// most images, and returns the columns that name about as many, that one first.
func bestReading(text string, images *Index) (best []record, names []int) {
	bestScore := 0
	for _, separator := range separators + " " {
		if separator != ',' && !strings.ContainsRune(text, separator) || separator == ' ' && bestScore > 0 {
			continue
		}
		records := split(text, separator)
		scores := scoreColumns(records, images)
		columns := slices.SortedFunc(maps.Keys(scores), func(a, b int) int { return cmp.Or(scores[b]-scores[a], a-b) })
		if len(columns) > 0 && scores[columns[0]] > bestScore {
			best, bestScore = records, scores[columns[0]]
			names = slices.DeleteFunc(columns, func(column int) bool { return 2*scores[column] <= bestScore })
		}
	}
	return best, names
}

func scoreColumns(records []record, images *Index) map[int]int {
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
	for column := range scores {
		// pandas writes row numbers under an empty heading.
		if heading := headingKey(records[0].cell(column)); heading == "" || slices.Contains(labelHeadings, heading) {
			scores[column] /= 2
		}
	}
	return scores
}

var (
	fileHeading = regexp.MustCompile(`image|img|file|path|photo|pic|tile|frame|name`)
	maskHeading = regexp.MustCompile(`mask|seg|thumb|depth`)
)

// nameColumn settles between columns that all seem to name the images: by their
// headings, unless they agree.
func nameColumn(header record, records []record, columns []int, images *Index) (int, error) {
	if header.cells == nil && len(records[0].cells) == 2 { // a name and a numbered class
		return slices.Min(columns), nil
	}
	rank := func(column int) int {
		switch heading := headingKey(header.cell(column)); {
		case slices.Contains(labelHeadings, heading) || maskHeading.MatchString(heading):
			return 0
		case fileHeading.MatchString(heading):
			return 2
		}
		return 1
	}
	slices.SortStableFunc(columns, func(a, b int) int { return rank(b) - rank(a) })
	for _, rival := range columns[1:] {
		for i := 0; i < len(records) && rank(rival) == rank(columns[0]); i++ {
			one, _ := images.find(records[i].cell(columns[0]), false)
			other, _ := images.find(records[i].cell(rival), false)
			if one != nil && other != nil && !slices.Contains(one, other[0]) && !slices.Contains(other, one[0]) {
				return 0, fmt.Errorf(
					"line %d: columns %d (%q) and %d (%q) both name images, but not the same: head only the right "+
						"one \"file\"",
					records[i].line, columns[0]+1, header.cell(columns[0]), rival+1, header.cell(rival))
			}
		}
	}
	return columns[0], nil
}

var (
	splitCell   = regexp.MustCompile(`^(train(ing)?|val(id(ation)?)?|dev|test(ing)?)?$`)
	flagHeading = regexp.MustCompile(`^(?:is|in|for)?(train|val|test)(?:ing|id|idation)?(?:set|split|image)?$`)
	flagCells   = map[string]bool{"true": true, "1": true, "1.0": true, "yes": true, "y": true,
		"false": false, "0": false, "0.0": false, "no": false, "n": false, "": false}
)

// splitColumn finds the column that assigns splits, or -1, and says what its
// cells mean. It has a usual heading, or holds only splits, or is a flag such as is_valid.
func splitColumn(header record, records []record) (column int, meaning func(cell string) string) {
	if column = header.column(splitHeadings...); column >= 0 {
		return column, norm.NFKC.String
	}
	for column, heading := range header.cells {
		cells := map[string]bool{}
		for i := 0; i < len(records) && len(cells) <= len(flagCells); i++ {
			cells[fold(records[i].cell(column))] = true
		}
		splits, flags := len(cells) > 1, true
		for cell := range cells {
			_, isFlag := flagCells[cell]
			splits, flags = splits && splitCell.MatchString(cell), flags && isFlag
		}
		if match := flagHeading.FindStringSubmatch(headingKey(heading)); match != nil && flags {
			sides := map[bool]string{true: match[1], false: "train"}
			if match[1] == "train" {
				sides[false] = "test"
			}
			return column, func(cell string) string { return sides[flagCells[fold(cell)]] }
		}
		if splits && !slices.Contains(labelHeadings, headingKey(heading)) {
			return column, fold
		}
	}
	return -1, fold
}
