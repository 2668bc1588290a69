package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/table"
)

// ClassesOf returns the class that [Open] makes of each cell in a table's column of labels,
// given how often it stands there. The class is empty where the cell stands for no label.
func ClassesOf(cells map[string]int) map[string]string {
	classes, uses := map[string]string{}, map[string]int{}
	for cell, count := range cells {
		if label := table.Label(cell); !isPlaceholder(label) {
			classes[cell] = label
			uses[label] += count
		}
	}
	usual := usualSpellings(uses)
	for cell, label := range classes {
		classes[cell] = usual[label]
	}
	return classes
}

// usualSpellings gives typed labels such as cat, Cat and "cat." their commonest
// spelling. In codes of one or two letters, such as A and a, case is kept.
func usualSpellings(uses map[string]int) map[string]string {
	keyOf := func(label string) string {
		key := strings.TrimSuffix(norm.NFKC.String(label), ".")
		if utf8.RuneCountInString(key) > 2 {
			return strings.ToLower(key)
		}
		return key
	}
	commonest, usual := map[string]string{}, map[string]string{"": ""}
	labels := slices.DeleteFunc(slices.Sorted(maps.Keys(uses)), func(label string) bool { return label == "" })
	for _, label := range labels {
		if rival, ok := commonest[keyOf(label)]; !ok || uses[label] > uses[rival] {
			commonest[keyOf(label)] = label
		}
	}
	for _, label := range labels {
		usual[label] = commonest[keyOf(label)]
	}
	return usual
}

func (l *loader) mergeSpellings(c *catalogue) {
	uses := map[string]int{}
	for _, e := range c.entries {
		uses[e.label]++
	}
	respelt := usualSpellings(uses)
	var changes []string
	for _, label := range c.labels(anyEntry) {
		if respelt[label] != label {
			changes = append(changes, fmt.Sprintf("%q as %q", label, respelt[label]))
		}
	}
	if changes == nil {
		return
	}
	l.note("took the label %s", some(changes))
	for i, e := range c.entries {
		c.entries[i].label = respelt[e.label]
	}
}

// refuseSeveral stops at a label such as "cat;dog", which is made of other labels.
func (l *loader) refuseSeveral(c *catalogue) error {
	if !c.tabled || l.opts.PoolOnly {
		return nil
	}
	partsOf := func(label, separators string) []string {
		return mapped(strings.FieldsFunc(label, func(r rune) bool { return strings.ContainsRune(separators, r) }),
			strings.TrimSpace)
	}
	labels, alone, listed := c.labels(anyEntry), map[string]bool{}, map[string]int{}
	for _, label := range labels {
		alone[label] = true
		for _, part := range partsOf(label, ";|") {
			listed[part]++
		}
	}
	isNew := func(part string) bool { return !alone[part] }
	for _, label := range labels {
		// Semicolons and bars are rare within a name, so one known part is enough.
		parts := partsOf(label, ";|")
		several := len(parts) > 1 && slices.ContainsFunc(parts, func(part string) bool { return listed[part] > 1 })
		for _, separators := range []string{",+", " "} {
			parts := partsOf(label, separators)
			several = several || len(parts) > 1 && !slices.ContainsFunc(parts, isNew)
		}
		if several && !slices.Contains(l.opts.Classes, label) {
			return fmt.Errorf("%q looks like several labels, but a sample can have only one: choose one or, "+
				"if it is a class of its own, join its words with _", label)
		}
	}
	return nil
}

// refuseTypos stops at a label of one or two samples that is one slip away from a common one.
func (l *loader) refuseTypos(c *catalogue) error {
	if l.opts.PoolOnly || len(l.opts.Classes) > 0 {
		return nil
	}
	const rare, common = 2, 3 // samples; and times as many
	uses := map[string]int{}
	for _, e := range c.entries {
		uses[e.label]++
	}
	labels := c.labels(anyEntry)
	usual := slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return uses[label] < common })
	for _, label := range labels {
		for i := 0; i < len(usual) && uses[label] <= rare; i++ {
			if uses[usual[i]] >= common*uses[label] && isSlip(label, usual[i]) {
				return fmt.Errorf("the label %q, of %s, looks like a slip for %q, of %d: correct it or, if it is a "+
					"class, label %d samples of it",
					label, count(uses[label], "sample"), usual[i], uses[usual[i]], rare+1)
			}
		}
	}
	return nil
}

// isSlip reports whether two labels differ by one letter added or changed, or two
// exchanged. Numbers and short codes, as in type_a and type_b, differ on purpose.
func isSlip(label, other string) bool {
	if max(len(label)-len(other), len(other)-len(label)) > utf8.UTFMax {
		return false
	}
	a, b := differing([]rune(strings.ToLower(label)), []rune(strings.ToLower(other)))
	near := max(len(a), len(b)) == 1 || len(a) == 2 && slices.Equal(b, []rune{a[1], a[0]})
	changed, original := differing(words(label), words(other))
	word := strings.Join(original, "")
	return near && utf8.RuneCountInString(word) >= 3 &&
		!strings.ContainsAny(word+strings.Join(changed, ""), "0123456789")
}

// differing strips what two lists share at their ends.
func differing[T comparable](a, b []T) (_, _ []T) {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return a, b
}
