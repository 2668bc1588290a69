package dataset

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
	"github.com/wtaonnx/wtaonnx/internal/text"
)

var (
	classListName = regexp.MustCompile(`^(batches\.meta|fine_label_names|_?classes|(class|label)[_-]?(names|map)|` +
		`categories|labels)\.(txt|names)$|^(classes|class_names)\.(csv|json)$`)
	mentionsFile = regexp.MustCompile(`\.[a-zA-Z]\w{2,3}\b`)
)

// classList is the names of numbered classes.
type classList struct {
	names []string
	// first is the number of the first, where the list says that it is 1.
	first int
	file  *files.File
}

// readClassList returns the first of the files that holds distinct names, and is not about files.
func readClassList(candidates []*files.File) (classList, error) {
	for _, f := range candidates {
		if f.Size > text.MaxList {
			continue
		}
		var content bytes.Buffer
		if err := f.ReadInto(&content); err != nil {
			return classList{}, fmt.Errorf("%s: %w", f.Name(), err)
		}
		names, first := text.Names(content.Bytes())
		names = mapped(names, norm.NFC.String)
		isRow := func(line string) bool {
			return mentionsFile.MatchString(line) || f.Ext() == ".csv" && strings.ContainsAny(line, ",;\t")
		}
		isTable := len(names) < 2 || isRow(names[1]) && isRow(names[len(names)-1])
		if !isTable && len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(names) {
			return classList{names, first, f}, nil
		}
	}
	return classList{}, nil
}

// nameClasses replaces numbers with the names that the data lists, if all index them.
func (l *loader) nameClasses(c *catalogue) {
	list, labels := c.listed, c.labels(anyEntry)
	// A model that was trained on the bare numbers goes on using them.
	modelHasNumbers := len(l.opts.Classes) > 0 && areNumbers(l.opts.Classes)
	if len(list.names) == 0 || len(labels) == 0 || modelHasNumbers {
		return
	}
	numberOf := map[string]int32{}
	if !asPositions(labels, math.MaxInt32, numberOf) {
		return
	}
	numbers := slices.Sorted(maps.Values(numberOf))
	lowest, highest := int(numbers[0]), int(numbers[len(numbers)-1])
	if highest == len(list.names) {
		list.first = 1
	}
	if lowest < list.first || highest >= list.first+len(list.names) {
		l.note("the labels run from %d to %d, which does not fit the %d names in %s", lowest, highest,
			len(list.names), list.file.Name())
		return
	}
	if lowest > list.first {
		l.note("label %d is taken as %q, counting the names in %s from %d", lowest, list.names[lowest-list.first],
			list.file.Name(), list.first)
	}
	for i, e := range c.entries {
		if e.label != "" {
			c.entries[i].label = list.names[int(numberOf[e.label])-list.first]
		}
	}
}
