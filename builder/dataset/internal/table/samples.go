package table

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/sheet"
)

const (
	// A sample has at least minValues numbers, and a table at most maxValues.
	minValues = 16
	maxValues = 1 << 28
	// headRows is how many rows show whether a table holds samples.
	headRows = 8
)

// Samples is a table whose rows are the samples themselves, such as a CSV of pixels.
type Samples struct {
	// Values has Width numbers for each of the Rows.
	Values []float32
	Width  int
	Rows   []Row
}

// numbers says where a table keeps its samples.
type numbers struct {
	sheet.Reading
	header sheet.Row
	// start counts the rows above the data.
	start int
	// columns hold a number each, or the only one holds them all.
	columns []int
}

// HoldsSamples reports whether a table's rows are samples, and not about files.
func HoldsSamples(s sheet.Sheet) bool { return findNumbers(s) != nil }

func findNumbers(s sheet.Sheet) *numbers {
	for _, reading := range s.Readings {
		var head []sheet.Row
		for r := range reading.Rows {
			if head = append(head, r); len(head) == headRows {
				break
			}
		}
		if n := numbersIn(head); n != nil {
			n.Reading = reading
			return n
		}
	}
	return nil
}

var digits = regexp.MustCompile(`\d+`)

func numbersIn(head []sheet.Row) *numbers {
	n := &numbers{start: slices.IndexFunc(head, func(r sheet.Row) bool { return numberColumns(r) != nil })}
	if n.start < 0 {
		return nil
	}
	if n.start+1 < len(head) && countsUp(head[n.start]) { // pandas' own headings
		n.start++
	}
	first := head[n.start]
	if slices.ContainsFunc(first.Cells, func(cell string) bool { return fileName.MatchString(cell) }) {
		return nil
	}
	if n.columns = numberColumns(first); n.start > 0 && len(head[n.start-1].Cells) >= len(first.Cells) {
		n.header = head[n.start-1]
		// The samples lie under headings that differ only in their numbers.
		families := map[string][]int{}
		for _, column := range n.columns {
			family := digits.ReplaceAllString(n.header.Cell(column), "0")
			families[family] = append(families[family], column)
		}
		for _, columns := range families {
			if 2*len(columns) > len(n.columns) {
				n.columns = columns
				return n
			}
		}
		return nil
	}
	return n
}

// numberColumns returns the columns of a row's numbers, if they are enough for a sample.
func numberColumns(r sheet.Row) (columns []int) {
	for column, cell := range r.Cells {
		if isNumber(cell) {
			columns = append(columns, column)
		} else if packed := unpack(cell); len(packed) >= minValues && areNumbers(packed) {
			return []int{column}
		}
	}
	if len(columns) < minValues {
		return nil
	}
	return columns
}

func unpack(cell string) []string {
	return strings.FieldsFunc(cell, func(c rune) bool { return strings.ContainsRune(" \n,[]\"", c) })
}

func parseNumber(cell string) (float64, error) {
	return strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
}

func isNumber(cell string) bool {
	_, err := parseNumber(cell)
	return err == nil
}

func areNumbers(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return !isNumber(cell) })
}

func countsUp(r sheet.Row) bool {
	for i, cell := range cellsAt(r, numberColumns(r)) {
		if cell != strconv.Itoa(i) {
			return false
		}
	}
	return true
}

// ReadSamples interprets a table that [HoldsSamples].
func ReadSamples(s sheet.Sheet, labelColumn string) (*Samples, error) {
	n := findNumbers(s)
	if n == nil {
		return nil, errors.New("the table holds no samples")
	}
	// Only the cells that could be labels are kept as text: the others, and the numbers at both ends.
	samples, t := &Samples{}, &layout{legacy: s.Legacy, used: map[int]bool{}}
	var kept []int
	skip := n.start
	for r := range n.Rows {
		if skip--; skip >= 0 {
			continue
		}
		if kept == nil {
			kept = n.textColumns(r)
		}
		if err := samples.add(r, n.columns); err != nil {
			return nil, err
		}
		cells := cellsAt(r, kept)
		for i, cell := range cells {
			cells[i] = strings.Clone(cell[:min(len(cell), maxName)])
		}
		t.records = append(t.records, sheet.Row{Line: r.Line, Cells: cells})
	}
	if n.header.Cells != nil {
		t.header = sheet.Row{Line: n.header.Line, Cells: cellsAt(n.header, kept)}
	}
	if err := t.findSampleLabels(samples, n, kept, labelColumn); err != nil {
		return nil, err
	}
	for _, r := range t.records {
		row, err := t.row(r)
		if err != nil {
			return nil, err
		}
		samples.Rows = append(samples.Rows, row)
	}
	return samples, nil
}

func (n *numbers) textColumns(r sheet.Row) (columns []int) {
	inner := n.columns[1:max(len(n.columns)-1, 1)]
	for column := range r.Cells {
		if _, found := slices.BinarySearch(inner, column); !found {
			columns = append(columns, column)
		}
	}
	return columns
}

func (s *Samples) add(r sheet.Row, columns []int) error {
	cells := cellsAt(r, columns)
	if len(columns) == 1 {
		cells = unpack(cells[0])
	}
	if s.Width = cmp.Or(s.Width, len(cells)); len(cells) != s.Width {
		return fmt.Errorf("line %d has %d values, but the first sample has %d", r.Line, len(cells), s.Width)
	}
	if len(s.Values)+s.Width > maxValues {
		return fmt.Errorf("the table has more than %d million values: save them with NumPy", maxValues/1_000_000)
	}
	for _, cell := range cells {
		value, err := parseNumber(cell)
		if err != nil {
			return fmt.Errorf("line %d has %q where a number should be", r.Line, cell)
		}
		s.Values = append(s.Values, float32(value))
	}
	return nil
}

// findSampleLabels finds the labels beside the numbers, or else at one end of them.
func (t *layout) findSampleLabels(s *Samples, n *numbers, kept []int, wanted string) error {
	first, last := slices.Index(kept, n.columns[0]), slices.Index(kept, n.columns[len(n.columns)-1])
	t.used[first], t.used[last] = true, true
	end := -1
	number, numbered := strconv.Atoi(wanted)
	if numbered == nil && slices.Contains(kept, number-1) {
		end = slices.Index(kept, number-1)
		t.header.Cells, wanted = nil, strconv.Itoa(end+1)
	}
	err := t.findColumns(Options{LabelColumn: wanted})
	if errors.Is(err, ErrOnlyNames) {
		_, isPicture := PictureShape(s.Width)
		if isPicture || first == last || !isNumber(cmp.Or(t.header.Cell(first), "0")) {
			return nil
		}
		end, err = t.labelledEnd(first, last, s.Width)
		t.takeLabels(end)
	}
	if err == nil && first != last && (end == first || end == last) {
		s.dropEnd(end == first)
	}
	return err
}

// labelledEnd returns the end of the numbers that looks like classes, or -1.
func (t *layout) labelledEnd(first, last, width int) (int, error) {
	classes := func(column int) int {
		counts := t.counts(column)
		whole := t.all(column, func(cell string) bool {
			value, _ := parseNumber(cell)
			return value == math.Trunc(value)
		})
		if !whole || len(counts) < 2 || 2*len(counts) > len(t.records) {
			return math.MaxInt32
		}
		// A corner of an image is blank in nearly all samples.
		if 20*slices.Max(slices.Collect(maps.Values(counts))) > 19*len(t.records) {
			return math.MaxInt32
		}
		return len(counts)
	}
	_, isPicture := PictureShape(width - 1)
	switch a, b := classes(first), classes(last); {
	case 2*a <= b:
		return first, nil
	case 2*b <= a:
		return last, nil
	case a == math.MaxInt32 && b == a && !isPicture:
		return -1, nil
	}
	return -1, fmt.Errorf("the labels could be first or last in a row: give --label-column 1 or %d", width)
}

// dropEnd removes each sample's first value, or its last.
func (s *Samples) dropEnd(first bool) {
	values := s.Values[:0]
	for sample := range slices.Chunk(s.Values, s.Width) {
		if first {
			sample = sample[1:]
		}
		values = append(values, sample[:s.Width-1]...)
	}
	s.Values, s.Width = values, s.Width-1
}

// PictureShape returns the height, width and any channels of a square image of so many values.
func PictureShape(values int) (shape []int, ok bool) {
	if side := int(math.Sqrt(float64(values))); side*side == values {
		return []int{side, side}, true
	}
	side := int(math.Sqrt(float64(values / 3)))
	return []int{side, side, 3}, 3*side*side == values
}
