package dataset

import (
	"fmt"
	"slices"
	"strings"
)

// isPlaceholder reports whether a folder or a label says that there is no label.
func isPlaceholder(name string) bool {
	return slices.Contains([]string{"unlabeled", "unlabelled", "nolabel", "nolabels", "notlabeled", "notlabelled",
		"unannotated", "unsorted", "tolabel"}, strings.Join(words(name), ""))
}

// clearPlaceholders drops the labels that stand for none.
func (l *loader) clearPlaceholders(c *catalogue) error {
	none := map[string]bool{}
	for _, label := range c.labels(anyEntry) {
		none[label] = isPlaceholder(label)
	}
	if _, used := none["-1"]; used && !l.opts.PoolOnly {
		isClass, err := l.minusOneIsAClass(c)
		if err != nil {
			return err
		}
		if none["-1"] = !isClass; !isClass {
			l.note("%s with the label -1 count as unlabelled", count(c.count(isMinusOne), "sample"))
		}
	}
	for i, e := range c.entries {
		if none[e.label] {
			c.entries[i].label = ""
		}
	}
	return nil
}

func isMinusOne(e entry) bool { return e.label == "-1" }

// minusOneIsAClass tells the low end of a scale from scikit-learn's mark for no label.
func (l *loader) minusOneIsAClass(c *catalogue) (bool, error) {
	others := c.labels(func(e entry) bool { return !isMinusOne(e) })
	heldOut := c.labels(func(e entry) bool { return e.split.heldOut() })
	marked := c.count(isMinusOne)
	rest := c.count(func(e entry) bool { return e.label != "" }) - marked
	switch {
	case len(l.opts.Classes) > 0:
		return slices.Contains(l.opts.Classes, "-1"), nil
	case slices.ContainsFunc(others, func(label string) bool { return label[0] == '-' && isNumber(label) }),
		len(others) == 1 && strings.TrimPrefix(others[0], "+") == "1":
		return true, nil
	case !slices.Equal(others, []string{"0", "1"}) && !slices.Equal(others, []string{"+1", "0"}):
		return false, nil
	case len(heldOut) > 1:
		return slices.Contains(heldOut, "-1"), nil
	case marked <= rest || marked >= 4*rest:
		return marked <= rest, nil
	}
	return false, fmt.Errorf(
		"%d samples have the label -1 and %d have 0 or 1, so -1 could be a class or mean no label: "+
			"rename the class, or give the unlabelled samples apart, with --unlabeled", marked, rest)
}
