package labelfile

import (
	"cmp"
	"fmt"
	"slices"
)

// Change gives a file another label, and a row if it has none.
type Change struct {
	// From is the label that the file must have now.
	File, From, To string
	// Chosen is for a row that does not say yet. A new row follows that of the file After, or else comes last.
	Chosen, After string
	// Remove takes the row out instead.
	Remove bool
}

// ConflictError says that a label is no longer what a [Change] took it to be.
type ConflictError struct{ File, Label string }

func (e ConflictError) Error() string {
	if e.Label == "" {
		return fmt.Sprintf("%s has lost its label meanwhile", e.File)
	}
	return fmt.Sprintf("%s has been labelled %q meanwhile, and keeps that", e.File, e.Label)
}

// apply returns the table after changes to different files, and the changes that would undo them.
func (t *table) apply(changes []Change) (_ *table, undo []Change, err error) {
	labels, number := t.labels(), 0
	for _, l := range t.lines {
		number = max(number, l.Number)
	}
	edits, added := map[string]Change{}, map[string][]line{}
	for _, c := range changes {
		label, listed := labels[c.File]
		if label != c.From && label != c.To {
			return nil, nil, ConflictError{c.File, label}
		}
		undo = append(undo, Change{File: c.File, From: c.To, To: label, Remove: !listed})
		if edits[c.File] = c; !listed && !c.Remove {
			if _, follows := labels[c.After]; !follows {
				c.After = ""
			}
			number++
			added[c.After] = append(added[c.After], t.with(line{}, Row{number, c.File, c.To, c.Chosen}))
		}
	}
	changed, last := *t, added[""]
	changed.lines = make([]line, 0, len(t.lines)+len(changes))
	delete(added, "")
	for _, l := range t.lines {
		c, edited := edits[l.File]
		if edited {
			if l.Number == 0 && c.Chosen != "" {
				number++
				l = t.with(l, Row{number, l.File, l.Label, l.Chosen})
			}
			l = t.with(l, Row{l.Number, l.File, c.To, cmp.Or(l.Chosen, c.Chosen)})
		}
		if !c.Remove {
			changed.lines = append(changed.lines, l)
		}
		changed.lines = append(changed.lines, added[l.File]...)
		delete(added, l.File)
	}
	changed.lines = slices.Concat(changed.lines, last)
	return &changed, undo, nil
}

// labels returns the label of each file that is listed: the first, if it has several.
func (t *table) labels() map[string]string {
	labels := make(map[string]string, len(t.lines))
	for _, l := range t.lines {
		if labels[l.File] == "" {
			labels[l.File] = l.Label
		}
	}
	return labels
}
