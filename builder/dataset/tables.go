package dataset

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/table"
)

const maxTableSize = 2 << 30

// listed is what a table says of a file, and where.
type listed struct {
	entry
	table *files.File
	line  int
}

// applyTables takes splits and labels from the tables that name the files. If
// any has labels, those of the folders are dropped, unless it only adds to them.
func (l *loader) applyTables(c *catalogue, paths []string, tables []*files.File) error {
	if len(tables) == 0 {
		return nil
	}
	hasClassFolders := len(c.labels(anyEntry)) > 1
	index, said := table.NewIndex(paths), map[int]listed{}
	var labelling []*files.File
	var unclear error
	for _, file := range tables {
		if file != l.table && strings.Contains(file.Bare(), "submission") { // a competition's blank answers
			continue
		}
		rows, err := l.readTable(file, c, paths, index, hasClassFolders && file != l.table)
		switch {
		case err == nil:
			labelling = append(labelling, file)
		case file == l.table || !errors.Is(err, table.ErrNoImages) && !errors.Is(err, table.ErrNoLabels):
			return fmt.Errorf("%s: %w", file.Name(), err)
		default:
			l.note("took no labels from %s: %v", file.Name(), err)
			if errors.Is(err, table.ErrNoLabels) && !hasClassFolders && !l.opts.PoolOnly {
				unclear = fmt.Errorf("%s: %w", file.Name(), err)
			}
		}
		if err := l.collectRows(file, rows, said); err != nil {
			return fmt.Errorf("%s: %w", file.Name(), err)
		}
	}
	// Test folders keep their classes if only the training images have a table.
	covered := map[split]bool{}
	for i, row := range said {
		e := &c.entries[i]
		if row.split != noSplit && (row.split != trainSplit || !e.split.heldOut()) {
			e.split = row.split
		} else if e.split == unlabeledSplit && row.label != "" {
			e.split = trainSplit
		}
		e.skip = e.skip && row.entry == entry{}
		covered[e.split] = covered[e.split] || row.label != ""
	}
	if labelling == nil {
		return unclear
	}
	adds := addsToFolders(c, said)
	for i := range c.entries {
		if e := &c.entries[i]; e.label == "" || !adds && (covered[e.split] || !e.split.heldOut()) {
			e.label = said[i].label
		}
	}
	l.mergeSpellings(c)
	labelled := c.count(func(e entry) bool { return e.label != "" })
	l.note("%d of %s have labels, from %s", labelled, count(len(paths), "file"), some(fileNames(labelling)))
	return nil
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

func (l *loader) readTable(file *files.File, c *catalogue, paths []string, index *table.Index,
	needHeading bool) ([]table.Row, error) {
	content, err := tableContent(file)
	if err != nil {
		return nil, err
	}
	own, dir := splitInPath(file.Place()), path.Dir(file.Place())+"/"
	return table.Read(content, index, table.Options{
		LabelColumn: l.opts.LabelColumn,
		NeedHeading: needHeading,
		Prefer: func(image int, cell string) bool {
			want, _ := splitInName(cell)
			if want == noSplit {
				want = own
			}
			if have := splitInPath(path.Dir(paths[image])); want != noSplit && have != noSplit {
				return have == want
			}
			return strings.HasPrefix(paths[image], dir) || c.entries[image].split == trainSplit && want == noSplit
		},
	})
}

func tableContent(file *files.File) ([]byte, error) {
	if file.Size > maxTableSize {
		return nil, fmt.Errorf("the table is larger than %d GiB", maxTableSize>>30)
	}
	var content bytes.Buffer
	err := file.ReadInto(&content)
	return content.Bytes(), err
}

// collectRows adds a table's rows to what is said of the files. A row's split is
// that of its split column, else of the table's name.
func (l *loader) collectRows(file *files.File, rows []table.Row, said map[int]listed) error {
	own, _ := splitInName(path.Base(file.Path))
	splits := map[string]split{}
	for _, row := range rows {
		if _, seen := splits[row.Split]; !seen {
			splits[row.Split], _ = splitInName(row.Split)
		}
	}
	hasSplits := slices.ContainsFunc(slices.Collect(maps.Values(splits)), func(s split) bool { return s != noSplit })
	var missing []string
	for _, row := range rows {
		if hasSplits && row.Split != "" && splits[row.Split] == noSplit {
			return fmt.Errorf("line %d: the split %q is not train, val, test or unlabeled", row.Line, row.Split)
		}
		if row.Image < 0 {
			missing = append(missing, fmt.Sprintf("%s (line %d)", row.Name, row.Line))
			continue
		}
		now, earlier := listed{entry{label: row.Label, split: cmp.Or(splits[row.Split], own)}, file, row.Line},
			said[row.Image]
		merged := entry{label: cmp.Or(now.label, earlier.label), split: cmp.Or(now.split, earlier.split)}
		if merged != (entry{label: cmp.Or(earlier.label, now.label), split: cmp.Or(earlier.split, now.split)}) {
			return fmt.Errorf("line %d lists %s as %s, but line %d of %s as %s",
				row.Line, row.Name, now.describe(), earlier.line, earlier.table.Name(), earlier.describe())
		}
		said[row.Image] = listed{merged, file, row.Line}
	}
	if missing != nil {
		l.note("%s lists %s that cannot be found: %s", file.Name(), count(len(missing), "file"), some(missing))
	}
	return nil
}

func (e entry) describe() string {
	if e.split == noSplit {
		return fmt.Sprintf("%q", e.label)
	}
	return fmt.Sprintf("%q in %s", e.label, e.split)
}
