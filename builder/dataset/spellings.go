package dataset

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// mergeSpellings gives typed labels such as cat, Cat and "cat." their commonest
// spelling. In codes of one or two letters, such as A and a, case is kept.
func (l *loader) mergeSpellings(c *catalogue) {
	keyOf := func(label string) string {
		key := strings.TrimSuffix(norm.NFKC.String(label), ".")
		if utf8.RuneCountInString(key) > 2 {
			return strings.ToLower(key)
		}
		return key
	}
	uses := map[string]int{}
	for _, e := range c.entries {
		uses[e.label]++
	}
	labels, commonest := c.labels(anyEntry), map[string]string{}
	for _, label := range labels {
		if rival, ok := commonest[keyOf(label)]; !ok || uses[label] > uses[rival] {
			commonest[keyOf(label)] = label
		}
	}
	respelt := map[string]string{}
	var changes []string
	for _, label := range labels {
		if usual := commonest[keyOf(label)]; usual != label {
			respelt[label], changes = usual, append(changes, fmt.Sprintf("%q as %q", label, usual))
		}
	}
	if changes == nil {
		return
	}
	l.note("took the label %s", some(changes))
	for i, e := range c.entries {
		if usual, ok := respelt[e.label]; ok {
			c.entries[i].label = usual
		}
	}
}
