package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/table"
)

const maxTableSize = 2 << 30

// listed is where a table gave a sample its label.
type listed struct {
	table *files.File
	line  int
	entry entry
}

// applyTables replaces the labels from folders with those in tables, if any
// table labels the files. Files that no table lists are then unlabelled.
func (l *loader) applyTables(c *catalogue, paths []string, tables []*files.File) error {
	if len(tables) == 0 {
		return nil
	}
	hasClassFolders := len(c.labels(anyEntry)) > 1
	index, labels := table.NewIndex(paths), map[int]listed{}
	var used []*files.File
	var unclear error
	for _, file := range tables {
		if file != l.table && strings.Contains(file.Bare(), "submission") { // a competition's blank answers
			continue
		}
		rows, err := l.readTable(file, c, paths, index, hasClassFolders && file != l.table)
		switch {
		case err == nil:
			used, err = append(used, file), l.collectRows(file, rows, c, labels)
		case file != l.table && (errors.Is(err, table.ErrNoImages) || errors.Is(err, table.ErrNoLabels)):
			l.note("ignored %s: %v", file.Name(), err)
			if errors.Is(err, table.ErrNoLabels) && !hasClassFolders && !l.opts.PoolOnly {
				unclear = fmt.Errorf("%s: %w", file.Name(), err)
			}
			err = nil
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file.Name(), err)
		}
	}
	if used == nil {
		return unclear
	}
	// Test folders keep their classes if only the training images are listed.
	covered := map[split]bool{}
	for i := range labels {
		covered[c.entries[i].split] = true
	}
	labelled := 0
	for i := range c.entries {
		if row, ok := labels[i]; ok {
			c.entries[i] = row.entry
		} else if e := &c.entries[i]; covered[e.split] || !e.split.heldOut() {
			e.label = ""
		}
		if c.entries[i].label != "" {
			labelled++
		}
	}
	l.note("%d of %s have labels, from %s", labelled, count(len(paths), "file"), some(fileNames(used)))
	return nil
}

func (l *loader) readTable(file *files.File, c *catalogue, paths []string, index *table.Index, needHeading bool) ([]table.Row, error) {
	if file.Size > maxTableSize {
		return nil, fmt.Errorf("the table is larger than %d GiB", maxTableSize>>30)
	}
	var content bytes.Buffer
	if err := file.ReadInto(&content); err != nil {
		return nil, err
	}
	own, dir := splitInPath(file.Place()), path.Dir(file.Place())+"/"
	return table.Read(content.Bytes(), index, table.Options{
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

// collectRows adds a table's rows to labels. A row's split is that of its split
// column, else of the table's name, else of the file's folder.
func (l *loader) collectRows(file *files.File, rows []table.Row, c *catalogue, labels map[int]listed) error {
	var missing []string
	own, _ := splitInName(path.Base(file.Path))
	for _, row := range rows {
		if row.Image < 0 {
			missing = append(missing, fmt.Sprintf("%s (line %d)", row.Name, row.Line))
			continue
		}
		e := entry{label: row.Label, split: c.entries[row.Image].split}
		if named, _ := splitInName(row.Split); named != noSplit {
			e.split = named
		} else if own != noSplit && (own != trainSplit || !e.split.heldOut()) {
			e.split = own
		}
		if earlier, ok := labels[row.Image]; ok && earlier.entry != e {
			return fmt.Errorf("line %d lists %s as %s, but line %d of %s as %s",
				row.Line, row.Name, e.describe(), earlier.line, earlier.table.Name(), earlier.entry.describe())
		}
		labels[row.Image] = listed{file, row.Line, e}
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
