package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/table"
)

// listed is what a table says of a file, and where.
type listed struct {
	entry
	table *files.File
	line  int
}

// tableReader gathers what tables say of the files in a catalogue.
type tableReader struct {
	*loader
	c               *catalogue
	paths           []string
	index           *table.Index
	hasClassFolders bool

	said map[int]listed
	// labelling are the tables that have labels. If there are none, unclear is an error.
	labelling []*files.File
	unclear   error
}

// applyTables takes splits and labels from the tables that name the files.
func (l *loader) applyTables(c *catalogue, paths []string, found foundFiles) error {
	if len(found.tables) == 0 {
		return nil
	}
	r := &tableReader{loader: l, c: c, paths: paths, index: table.NewIndex(paths), said: map[int]listed{},
		hasClassFolders: len(c.labels(anyEntry)) > 1}
	tables := withoutSidecars(found.tables, r.index)
	classes, err := readClassList(found.classLists)
	if err != nil {
		return err
	}
	for _, file := range tables {
		// Alone, "1 cat" and "2 dog" are about the files 1 and 2.
		isClassList := file == classes.file && file != l.table && (len(tables) > 1 || r.hasClassFolders)
		if isClassList || l.isSubmission(file) {
			continue
		}
		if err := r.read(file); err != nil {
			return err
		}
	}
	r.assignSplits()
	if c.tabled = r.labelling != nil; !c.tabled {
		return r.unclear
	}
	r.assignLabels()
	l.mergeSpellings(c)
	labelled := c.count(func(e entry) bool { return e.label != "" })
	l.note("%d of %s have labels, from %s", labelled, count(len(paths), "file"), some(fileNames(r.labelling)))
	return nil
}

// read takes in the sheets of a file that name samples.
func (r *tableReader) read(file *files.File) error {
	sheets, err := r.sheets(file)
	if err != nil && !r.hasClassFolders && !r.isDoubtful(file) {
		return err
	} else if err != nil {
		return r.passOver(file, err)
	}
	cause, splits := table.ErrNoImages, false
	for _, s := range sheets {
		own := cmp.Or(splitInPath(s.Name), splitInPath(path.Base(file.Path)))
		if s.Embeds {
			own = splitInPath(file.Place())
		}
		rows, err := table.Read(s, r.index, r.optionsFor(file, own))
		switch {
		case errors.Is(err, table.ErrNoImages):
			continue
		case err == nil || errors.Is(err, table.ErrNoLabels):
			if cause != nil {
				cause = err
			}
			splits = splits || own != noSplit || len(rows) > 0 && rows[0].Split != ""
			err = r.collect(file, rows, own)
		}
		if err != nil && s.Name != "" {
			return fmt.Errorf("%s, sheet %q: %w", file.Name(), s.Name, err)
		} else if err != nil {
			return fmt.Errorf("%s: %w", file.Name(), err)
		}
	}
	if splits && errors.Is(cause, table.ErrOnlyNames) {
		r.note("took splits from %s, which only lists files", file.Name())
		return nil
	} else if cause != nil {
		return r.passOver(file, fmt.Errorf("%s: %w", file.Name(), cause))
	}
	r.labelling = append(r.labelling, file)
	return nil
}

// passOver decides what it means that a file gave no labels: an error, a note or nothing.
func (r *tableReader) passOver(file *files.File, cause error) error {
	unrelated := errors.Is(cause, table.ErrNoImages) || errors.Is(cause, table.ErrPredictions)
	onlyNames := errors.Is(cause, table.ErrOnlyNames)
	switch {
	case r.ctx.Err() != nil || file == r.table && !onlyNames:
		return cause
	case r.isDoubtful(file) && !errors.Is(cause, table.ErrNoLabels):
		return nil
	case !unrelated && !onlyNames && !r.hasClassFolders && !r.opts.PoolOnly && !r.isDoubtful(file):
		r.unclear = cause
	}
	r.note("took no labels from %v", cause)
	return nil
}

func (r *tableReader) optionsFor(file *files.File, own split) table.Options {
	own, dir := cmp.Or(own, splitInPath(file.Place())), path.Dir(file.Place())+"/"
	return table.Options{
		LabelColumn: r.opts.LabelColumn,
		NeedHeading: r.hasClassFolders && file != r.table,
		Doubtful:    r.isDoubtful(file),
		Named:       file == r.table,
		Prefer: func(image int, cell string) bool {
			want := cmp.Or(splitInPath(cell), own)
			if have := splitInPath(path.Dir(r.paths[image])); want != noSplit && have != noSplit {
				return have == want
			}
			return strings.HasPrefix(r.paths[image], dir) || r.c.entries[image].split == trainSplit && want == noSplit
		},
	}
}

func (r *tableReader) assignSplits() {
	for i, row := range r.said {
		e := &r.c.entries[i]
		if row.split != noSplit && (row.split != trainSplit || !e.split.heldOut()) {
			e.split = row.split
		} else if e.split == unlabeledSplit && row.label != "" {
			e.split = trainSplit
		}
		e.skip, e.picked = e.skip && row.entry == entry{}, row.picked
	}
}

// assignLabels replaces the labels of folders, unless the tables only add to them.
// Test folders keep theirs if only the training images have a table.
func (r *tableReader) assignLabels() {
	covered := map[split]bool{}
	for i, row := range r.said {
		split := r.c.entries[i].split
		covered[split] = covered[split] || row.label != ""
	}
	adds, folderOf := addsToFolders(r.c, r.said), r.numberedFolders()
	for i := range r.c.entries {
		if e := &r.c.entries[i]; e.label == "" || !adds && (covered[e.split] || !e.split.heldOut()) {
			e.label = cmp.Or(folderOf[r.said[i].label], r.said[i].label)
		}
	}
}

// numberedFolders returns the class folder of each label, if the tables only
// number the folders, as in "cat/1.jpg 0".
func (r *tableReader) numberedFolders() map[string]string {
	folderOf, numberOf := map[string]string{}, map[string]string{}
	if len(r.opts.Classes) > 0 && areNumbers(r.opts.Classes) || r.opts.FirstDecoders {
		return nil
	}
	for i, row := range r.said {
		folder := r.c.entries[i].label
		if row.label == "" || folder == "" {
			continue
		}
		if !isNumber(row.label) || isNumber(folder) || cmp.Or(folderOf[row.label], folder) != folder ||
			cmp.Or(numberOf[folder], row.label) != row.label {
			return nil
		}
		folderOf[row.label], numberOf[folder] = folder, row.label
	}
	if len(folderOf) < 2 || len(r.said) < 3*len(folderOf) { // so few may agree by chance
		return nil
	}
	return folderOf
}

// addsToFolders reports whether tables go on where class folders end: they list
// no file in one, and have no labels yet or some of the folders' own.
func addsToFolders(c *catalogue, said map[int]listed) bool {
	var labels []string
	for i, row := range said {
		if c.entries[i].label != "" {
			return false
		}
		if row.label != "" {
			labels = append(labels, row.label)
		}
	}
	return labels == nil || slices.Max(MatchClasses(labels, c.labels(anyEntry))) != NoLabel
}

// entriesOf returns each row's label and split. That is the one in its split column, else the table's own.
func entriesOf(rows []table.Row, own split) ([]entry, error) {
	splits, hasSplits := map[string]split{}, false
	for _, row := range rows {
		if _, seen := splits[row.Split]; !seen {
			splits[row.Split], _ = splitInName(row.Split)
			hasSplits = hasSplits || splits[row.Split] != noSplit
		}
	}
	entries := make([]entry, len(rows))
	for i, row := range rows {
		if hasSplits && row.Split != "" && splits[row.Split] == noSplit {
			return nil, fmt.Errorf("line %d: the split %q is not train, val, test or unlabeled", row.Line, row.Split)
		}
		entries[i] = entry{label: row.Label, split: cmp.Or(splits[row.Split], own), picked: row.Picked}
	}
	return entries, nil
}

// collect adds a table's rows to what is said of the files.
func (r *tableReader) collect(file *files.File, rows []table.Row, own split) error {
	entries, err := entriesOf(rows, own)
	if err != nil {
		return err
	}
	var missing []string
	for i, row := range rows {
		if row.Image < 0 {
			missing = append(missing, fmt.Sprintf("%s (line %d)", row.Name, row.Line))
			continue
		}
		now, earlier := entries[i], r.said[row.Image]
		merged := entry{label: cmp.Or(now.label, earlier.label), split: cmp.Or(now.split, earlier.split)}
		if merged != (entry{label: cmp.Or(earlier.label, now.label), split: cmp.Or(earlier.split, now.split)}) {
			return fmt.Errorf("line %d lists %s as %s, but line %d of %s as %s: "+
				"a sample cannot have several labels or splits",
				row.Line, row.Name, now.describe(), earlier.line, earlier.table.Name(), earlier.describe())
		}
		merged.picked = now.picked || earlier.picked
		r.said[row.Image] = listed{merged, file, row.Line}
	}
	if missing != nil {
		r.note("%s lists %s that cannot be found: %s", file.Name(), count(len(missing), "file"), some(missing))
	}
	return nil
}

func (e entry) describe() string {
	if e.split == noSplit {
		return fmt.Sprintf("%q", e.label)
	} else if e.label == "" {
		return fmt.Sprint(e.split)
	}
	return fmt.Sprintf("%q in %s", e.label, e.split)
}
