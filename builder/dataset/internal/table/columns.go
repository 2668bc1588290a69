package table

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/sheet"
)

// Headings are compared by [headingKey]. Those of labels are in order of preference.
var (
	labelHeadings = []string{"label", "labels", "labelname", "class", "classname", "classes", "category", "target",
		"species", "diagnosis", "classid", "labelid", "y", "choice", "choices", "finelabel"}
	splitHeadings  = []string{"split", "set", "subset", "dataset", "partition", "usage", "mluse"}
	counterHeading = regexp.MustCompile(`^(unnamed:0|id|index|indexlevel0|number|no\.?|row|#)?$`)
	// logHeading matches what labelling tools record beside each label.
	logHeading  = regexp.MustCompile(`^(annotationid|annotator|(created|updated)at|leadtime|agreement)$`)
	headingGaps = strings.NewReplacer(" ", "", "_", "", "-", "")
)

func headingKey(heading string) string { return headingGaps.Replace(fold(heading)) }

// columnOf returns the column under the first of the headings that a header has, or -1.
func columnOf(header sheet.Row, headings ...string) int {
	for _, heading := range headings {
		key := headingKey(heading)
		if i := slices.IndexFunc(header.Cells,
			func(cell string) bool { return key != "" && headingKey(cell) == key }); i >= 0 {
			return i
		}
	}
	return -1
}

// findColumns settles where the splits and the labels are, among the columns not yet used.
func (t *layout) findColumns(opts Options) error {
	t.splitOf, t.labelOf = func(sheet.Row) string { return "" }, func(sheet.Row) []string { return nil }
	// A class may be called "train" or "y", so evident classes come before any heading.
	if marks := t.markColumns(); opts.LabelColumn == "" && len(marks) > 2 && t.shareWithOneMark(marks) == 1 &&
		slices.ContainsFunc(marks, func(c int) bool { return !flagHeading.MatchString(headingKey(t.header.Cell(c))) }) {
		t.takeMarks(marks)
		t.findSplits()
		return nil
	}
	t.findSplits()
	if !opts.Named && columnOf(t.header, "probability") >= 0 && columnOf(t.header, "error") >= 0 {
		return ErrPredictions
	}
	column, err := t.headedLabels(opts.LabelColumn)
	if err == nil && column < 0 {
		return t.guessLabels(opts)
	}
	t.takeLabels(column)
	return err
}

// unused returns the columns that have cells and no meaning yet.
func (t *layout) unused() []int {
	filled := map[int]bool{}
	for _, r := range t.records {
		for column, cell := range r.Cells {
			if cell != "" && !t.used[column] {
				filled[column] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(filled))
}

// all reports whether every cell in a column passes a test.
func (t *layout) all(column int, test func(cell string) bool) bool {
	return !slices.ContainsFunc(t.records, func(r sheet.Row) bool { return !test(r.Cell(column)) })
}

// counts returns how often each text stands in a column.
func (t *layout) counts(column int) map[string]int {
	counts := map[string]int{}
	for _, r := range t.records {
		counts[r.Cell(column)]++
	}
	return counts
}

var (
	splitCell   = regexp.MustCompile(`(?i)^(train(ing)?|val(id(ation|ate)?)?|dev|test(ing)?|unassigned)?$`)
	flagHeading = regexp.MustCompile(`^(?:is|in|for)?(train|val|test)(?:ing|id|idation)?(?:set|split|image)?$`)
	flagWords   = map[string]bool{"true": true, "yes": true, "y": true, "x": true,
		"false": false, "no": false, "n": false}
)

// readFlag takes a cell as 0 or 1 in any notation, or as a word for either. A missing value is not set.
func readFlag(cell string) (set, ok bool) {
	cell = strings.ToLower(cell)
	if set, ok := flagWords[cell]; ok || slices.Contains(noLabel, cell) {
		return set, true
	}
	value, err := parseNumber(cell)
	return value == 1, err == nil && (value == 0 || value == 1)
}

func isFlag(cell string) bool {
	_, ok := readFlag(cell)
	return ok
}

func isSet(cell string) bool {
	set, _ := readFlag(cell)
	return set
}

// findSplits finds the column that assigns splits. It has a usual heading, or
// holds only splits, or is a flag such as is_valid.
func (t *layout) findSplits() {
	take := func(column int, meaning func(cell string) string) {
		t.used[column], t.splitOf = true, func(r sheet.Row) string { return meaning(r.Cell(column)) }
	}
	named := func(cell string) string {
		if strings.EqualFold(cell, "unassigned") {
			return ""
		}
		return norm.NFKC.String(cell)
	}
	if column := columnOf(t.header, splitHeadings...); column >= 0 && !t.used[column] {
		take(column, named)
		return
	}
	unused := t.unused()
	for _, column := range unused {
		heading := headingKey(t.header.Cell(column))
		if match := flagHeading.FindStringSubmatch(heading); match != nil && t.all(column, isFlag) {
			sides := map[bool]string{true: match[1], false: "train"}
			if match[1] == "train" {
				sides[false] = "test"
			}
			take(column, func(cell string) string { return sides[isSet(cell)] })
			return
		}
		// A lone column that says only "train" may be a class.
		if !slices.Contains(labelHeadings, heading) && t.all(column, splitCell.MatchString) &&
			(len(unused) > 1 || len(t.counts(column)) > 1) {
			take(column, named)
			return
		}
	}
}

// headedLabels returns the column that is headed as labels or was asked for, or -1.
func (t *layout) headedLabels(wanted string) (int, error) {
	headings := labelHeadings
	if wanted != "" {
		headings = []string{wanted}
	}
	if column := columnOf(t.header, headings...); column >= 0 && (!t.used[column] || wanted != "") {
		if columnOf(sheet.Row{Cells: t.header.Cells[column+1:]}, t.header.Cells[column]) >= 0 {
			return -1, fmt.Errorf("line %d: two columns are headed %q", t.header.Line, t.header.Cells[column])
		}
		return column, nil
	}
	if number, err := strconv.Atoi(wanted); err == nil && number > 0 && number <= len(t.shown().Cells) {
		return number - 1, nil
	}
	if wanted != "" {
		return -1, fmt.Errorf("no column is headed %q among %s", wanted, t.describe())
	}
	return -1, nil
}

// guessLabels finds labels without a usual heading: a column for each class, or the only other column.
func (t *layout) guessLabels(opts Options) error {
	headed := t.header.Cells != nil
	others := slices.DeleteFunc(t.unused(), func(column int) bool { return t.isBookkeeping(column, opts) })
	marks, weak := t.markColumns(), opts.NeedHeading && (headed || opts.Doubtful)
	switch {
	case len(others) == 0:
		return ErrOnlyNames
	case len(marks) > 1 && (t.shareWithOneMark(marks) == 1 || !weak && len(marks) == len(others) ||
		!weak && t.shareWithOneMark(marks) > 0.8):
		t.takeMarks(marks)
		return nil
	case weak || opts.Doubtful && len(t.counts(others[0])) == len(t.records):
	case len(others) == 1,
		t.words && !headed && !slices.ContainsFunc(others, func(c int) bool { return t.all(c, isNumber) }):
		t.takeLabels(others...)
		return nil
	case !headed && slices.ContainsFunc(t.records, func(r sheet.Row) bool { return r.Cell(others[1]) == "" }) &&
		shareText(t.counts(others[0]), t.counts(others[1])):
		t.labelOf = func(r sheet.Row) []string { return cleanLabels(cellsAt(r, others)) }
		return nil
	}
	return fmt.Errorf(`%w among %s: head one "label", or give its heading or number to --label-column`, ErrNoLabels,
		t.describe())
}

// isBookkeeping reports whether a column only numbers the rows, or says who wrote them and when.
func (t *layout) isBookkeeping(column int, opts Options) bool {
	distinct := len(t.counts(column)) == len(t.records)
	if t.header.Cells == nil {
		// Where nothing else could be, a few such numbers are classes with one sample each.
		return distinct && t.all(column, isDigits) && (opts.NeedHeading || column == 0 && len(t.shown().Cells) > 2)
	}
	heading := headingKey(t.header.Cell(column))
	return distinct && counterHeading.MatchString(heading) || logHeading.MatchString(heading)
}

// shareText reports whether two columns have a text in common, as those of first and second labels do.
func shareText(one, other map[string]int) bool {
	for text := range other {
		if text != "" && one[text] > 0 {
			return true
		}
	}
	return false
}

func (t *layout) shown() sheet.Row {
	if t.header.Cells == nil {
		return t.records[0]
	}
	return t.header
}

func (t *layout) describe() string {
	const most = 20
	cells := t.shown().Cells
	return fmt.Sprintf("%q", cells[:min(len(cells), most)])
}

func cellsAt(r sheet.Row, columns []int) []string {
	cells := make([]string, len(columns))
	for i, column := range columns {
		cells[i] = r.Cell(column)
	}
	return cells
}

// takeLabels takes the labels from a column, or from the words in several.
func (t *layout) takeLabels(columns ...int) {
	t.labelOf = func(r sheet.Row) []string { return labelsIn(strings.Join(cellsAt(r, columns), " ")) }
}

// markColumns returns the columns that could each mark the samples of a class.
func (t *layout) markColumns() []int {
	return slices.DeleteFunc(t.unused(), func(column int) bool {
		return t.header.Cells != nil && t.header.Cell(column) == "" || !t.all(column, isFlag)
	})
}

func (t *layout) shareWithOneMark(columns []int) float64 {
	rows := 0
	for _, r := range t.records {
		if len(slices.DeleteFunc(cellsAt(r, columns), func(cell string) bool { return !isSet(cell) })) == 1 {
			rows++
		}
	}
	return float64(rows) / float64(len(t.records))
}

// takeMarks takes one-hot labels. Without headings, the classes are numbered.
func (t *layout) takeMarks(columns []int) {
	for _, column := range columns {
		t.used[column] = true
	}
	t.labelOf = func(r sheet.Row) (labels []string) {
		for i, column := range columns {
			if isSet(r.Cell(column)) {
				labels = append(labels, cmp.Or(t.header.Cell(column), strconv.Itoa(i)))
			}
		}
		return cleanLabels(labels)
	}
}
