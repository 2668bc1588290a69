package table

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/sheet"
)

const (
	// trialRows is how many rows, spread over the table, choose the column of names.
	trialRows  = 1000
	maxColumns = 4096
)

// findNames finds the rows of data and the column that names their images.
func findNames(s sheet.Sheet, images *Index, opts Options) (t *layout, names int, err error) {
	reading, columns := bestReading(s.Readings, images, spread)
	if columns == nil && !opts.Doubtful {
		reading, columns = bestReading(s.Readings, images, naming(images))
	}
	if columns == nil {
		return nil, 0, ErrNoImages
	}
	t = &layout{words: reading.Words, legacy: s.Legacy}
	for r := range reading.Rows {
		isComment := strings.HasPrefix(r.Cells[0], "#") && (len(r.Cells) == 1 || t.words)
		if !isComment || reading.Headed || images.Has(r.Cell(columns[0])) {
			t.records = append(t.records, sheet.Row{Line: r.Line, Cells: r.Cells[:min(len(r.Cells), maxColumns)]})
		}
	}
	start := 1
	if t.header = t.records[0]; !reading.Headed {
		first := slices.IndexFunc(t.records, func(r sheet.Row) bool { return images.Has(r.Cell(columns[0])) })
		t.header, start = findHeader(t.records, first, columns[0], opts.LabelColumn)
	}
	if t.records = t.records[start:]; len(t.records) == 0 {
		return nil, 0, ErrNoImages
	}
	names, err = t.nameColumn(columns, images)
	t.used = map[int]bool{names: true}
	// Totals and repeated headings would hide what the other columns hold.
	t.records = slices.DeleteFunc(t.records, func(r sheet.Row) bool {
		name := r.Cell(names)
		return name == "" || name == t.header.Cell(names) || totalName.MatchString(name) && !images.Has(name)
	})
	if err == nil && len(t.records) == 0 {
		err = ErrNoImages
	}
	return t, names, err
}

// bestReading returns the reading under which one column names the most images,
// and the columns that name about as many, that one first.
func bestReading(readings []sheet.Reading, images *Index,
	choose func(sheet.Reading) (trial []sheet.Row, step int)) (best sheet.Reading, names []int) {
	bestScore := 0.0
	for _, reading := range readings {
		trial, step := choose(reading)
		scores := scoreColumns(trial, images)
		columns := slices.SortedFunc(maps.Keys(scores), func(a, b int) int { return cmp.Or(scores[b]-scores[a], a-b) })
		if len(columns) == 0 {
			continue
		}
		// Readings differ a little in their rows, so a later one must be clearly better.
		if top := scores[columns[0]]; float64(top*step) > 1.02*bestScore {
			best, bestScore = reading, float64(top*step)
			names = slices.DeleteFunc(columns, func(column int) bool { return 2*scores[column] <= top })
		}
	}
	return best, names
}

// spread returns the first row of data and every step-th after it.
func spread(reading sheet.Reading) (trial []sheet.Row, step int) {
	step, n := 1, 0
	for r := range reading.Rows {
		if n++; (n-1)%step != 0 {
			continue
		}
		if trial = append(trial, r); len(trial) == 2*trialRows {
			for i := range trialRows {
				trial[i] = trial[2*i]
			}
			trial, step = trial[:trialRows], 2*step
		}
	}
	return trial, step
}

// naming stands in for spread where a long table has few of its images at hand. It
// returns the first row, and those that name an image by more than a number.
func naming(images *Index) func(sheet.Reading) ([]sheet.Row, int) {
	const columns = 32
	names := func(cell string) bool { return !isDigits(cell) && images.Has(cell) }
	return func(reading sheet.Reading) (trial []sheet.Row, step int) {
		for r := range reading.Rows {
			if trial == nil || slices.ContainsFunc(r.Cells[:min(len(r.Cells), columns)], names) {
				trial = append(trial, r)
			}
			if len(trial) == trialRows {
				break
			}
		}
		return trial, 1
	}
}

func scoreColumns(records []sheet.Row, images *Index) map[int]int {
	type hit struct{ column, image int }
	seen, scores := map[hit]bool{}, map[int]int{}
	for _, r := range records {
		for column, cell := range r.Cells[:min(len(r.Cells), maxColumns)] {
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
			if len(r.Cells) > 1 {
				scores[column]++
			}
		}
	}
	for column := range scores {
		// pandas writes row numbers under an empty heading.
		if heading := headingKey(records[0].Cell(column)); heading == "" || slices.Contains(labelHeadings, heading) {
			scores[column] /= 2
		}
	}
	return scores
}

// findHeader returns the headings, if any, and the position of the first row of
// data, given the first row that names an image.
func findHeader(records []sheet.Row, first, names int, labelHeading string) (header sheet.Row, start int) {
	headings := labelHeadings
	if !isDigits(labelHeading) {
		headings = append([]string{labelHeading}, headings...)
	}
	for i := first - 1; i >= 0; i-- {
		// A row of data can have a label such as "target".
		r := records[i]
		if len(r.Cells) > 1 && columnOf(r, headings...) >= 0 && !fileName.MatchString(r.Cell(names)) {
			return r, i + 1
		}
	}
	// Rows above that name files are data, whose images are missing.
	for start = first; start > 0 && strings.ContainsAny(records[start-1].Cell(names), ".0123456789") &&
		len(records[start-1].Cells) == len(records[first].Cells); {
		start--
	}
	if start > 0 && len(records[start-1].Cells) > 1 {
		header = records[start-1]
	}
	return header, start
}

var (
	fileName    = regexp.MustCompile(`\.[a-zA-Z]\w{2,3}$`)
	fileHeading = regexp.MustCompile(`image|img|file|path|photo|pic|tile|frame|name`)
	totalName   = regexp.MustCompile(`(?i)^((grand )?totals?|sum|count):?$`)
	maskHeading = regexp.MustCompile(`mask|seg|thumb|depth`)
)

// nameColumn settles between columns that all seem to name the images: by their
// headings, unless they agree.
func (t *layout) nameColumn(columns []int, images *Index) (int, error) {
	if t.header.Cells == nil && len(t.records[0].Cells) == 2 { // a name and a numbered class
		return slices.Min(columns), nil
	}
	rank := func(column int) int {
		switch heading := headingKey(t.header.Cell(column)); {
		case slices.Contains(labelHeadings, heading) || maskHeading.MatchString(heading):
			return 0
		case fileHeading.MatchString(heading):
			return 2
		}
		return 1
	}
	slices.SortStableFunc(columns, func(a, b int) int { return rank(b) - rank(a) })
	for _, rival := range columns[1:] {
		if rank(rival) != rank(columns[0]) {
			break
		}
		for _, r := range t.records {
			one, _ := images.find(r.Cell(columns[0]), false)
			other, _ := images.find(r.Cell(rival), false)
			if one != nil && other != nil && !slices.Contains(one, other[0]) && !slices.Contains(other, one[0]) {
				return 0, fmt.Errorf("line %d: columns %d (%q) and %d (%q) both name images, but not the same: "+
					`head only the right one "file"`,
					r.Line, columns[0]+1, t.header.Cell(columns[0]), rival+1, t.header.Cell(rival))
			}
		}
	}
	return columns[0], nil
}
