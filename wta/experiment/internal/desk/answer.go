package desk

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"unicode/utf8"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/wta/embedding"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/labelfile"
)

// step is something that the user did, and the way back from it.
type step struct {
	what    string
	changes []labelfile.Change
	// revert, if not nil, undoes what is not in the table.
	revert func()
}

// apply saves changes and learns from them.
func (d *Desk) apply(changes []labelfile.Change) (undo []labelfile.Change, err error) {
	if changes == nil {
		return nil, nil
	}
	if undo, err = d.table.Apply(changes); err != nil {
		return nil, err
	}
	return undo, d.read()
}

// take makes a step.
func (d *Desk) take(s step) (err error) {
	if s.changes, err = d.apply(s.changes); err == nil {
		d.steps = append(d.steps, s)
	}
	return err
}

func (d *Desk) check(samples ...int) error {
	for _, sample := range samples {
		if sample < 0 || sample >= d.samples.Len() {
			return fmt.Errorf("there is no sample %d", sample)
		}
	}
	return nil
}

// className returns the class that a typed name stands for: one that exists, if it is only spelt otherwise.
func className(name string, existing []string) (string, error) {
	const longest = 100
	uses := map[string]int{name: 1}
	for _, class := range existing {
		uses[class] = 2
	}
	class := dataset.ClassesOf(uses)[name]
	switch {
	case class == "":
		return "", fmt.Errorf("%q cannot name a class, since in a table it means that there is no label", name)
	case utf8.RuneCountInString(class) > longest && uses[class] < 2:
		return "", fmt.Errorf("the name of a class has at most %d characters", longest)
	}
	return class, nil
}

// Label gives a class to a sample, whose class must still be was, and to those of its look-alikes that have none.
func (d *Desk) Label(sample int, name, was string, lookAlikes []int) error {
	return d.locked(func() error {
		class, err := className(name, d.classes())
		if err = cmp.Or(err, d.check(sample), d.check(lookAlikes...)); err != nil {
			return err
		}
		file := d.file(sample)
		if now := d.class(sample); now != was && now != class {
			return labelfile.ConflictError{File: file, Label: now}
		}
		s := step{what: fmt.Sprintf("%s for %s", class, path.Base(file)),
			changes: []labelfile.Change{{File: file, From: d.rows[sample].Label, To: class}}}
		waiting := d.waiting()
		if i := slices.IndexFunc(waiting, func(a embedding.Answer) bool { return a.Row == sample }); i >= 0 {
			s.changes[0].Chosen = chosen(waiting[i])
		}
		for _, other := range d.group(sample, waiting) {
			if slices.Contains(lookAlikes, other) {
				s.changes = append(s.changes,
					labelfile.Change{File: d.file(other), To: class, Chosen: alike, After: file})
				s.what = fmt.Sprintf("%s for %d samples", class, len(s.changes))
			}
		}
		return d.take(s)
	})
}

// group returns the look-alikes that may be labelled with a sample. A random one has none: they would give it away.
func (d *Desk) group(sample int, waiting []embedding.Answer) []int {
	waits := map[int]bool{}
	for _, a := range waiting {
		if waits[a.Row] = true; a.Row == sample && a.Random {
			return nil
		}
	}
	return slices.DeleteFunc(d.learner.Neighbours(sample), func(other int) bool {
		return waits[other] || d.rows[other].Label != ""
	})
}

// Skip passes over a pick, for as long as the desk is open.
func (d *Desk) Skip(sample int) error {
	return d.locked(func() error {
		if err := d.check(sample); err != nil {
			return err
		}
		d.skipped[sample] = true
		return d.take(step{what: "skipping " + path.Base(d.file(sample)), revert: func() { delete(d.skipped, sample) }})
	})
}

// Keep takes a sample's label off the suspects, for as long as the desk is open.
func (d *Desk) Keep(sample int) error {
	return d.locked(func() error {
		if err := d.check(sample); err != nil {
			return err
		}
		d.trusted[sample] = d.class(sample)
		return d.take(step{what: "keeping " + path.Base(d.file(sample)), revert: func() { delete(d.trusted, sample) }})
	})
}

// Add makes a class that has no label yet.
func (d *Desk) Add(name string) error {
	return d.locked(func() error {
		class, err := className(name, d.classes())
		if err != nil || slices.Contains(d.classes(), class) {
			return err
		}
		before := d.added
		d.added = append(slices.Clip(before), class)
		position(&d.known, class)
		return d.take(step{what: "adding " + class, revert: func() { d.added = before }})
	})
}

// Rename gives a class another name. If that is taken, the two become one.
func (d *Desk) Rename(old, name string) error {
	return d.locked(func() error {
		others := slices.DeleteFunc(d.classes(), func(class string) bool { return class == old })
		class, err := className(name, others)
		if err != nil {
			return err
		} else if len(others) == len(d.classes()) {
			return fmt.Errorf("there is no class %q any more", old)
		}
		known, added := d.known, d.added
		s := step{what: fmt.Sprintf("renaming %s to %s", old, class),
			revert: func() { d.known, d.added = known, added }}
		for _, row := range d.table.Rows() {
			if d.classOf[row.Label] == old {
				s.changes = append(s.changes, labelfile.Change{File: row.File, From: row.Label, To: class})
			}
		}
		d.added = append(slices.DeleteFunc(slices.Clone(added), func(c string) bool { return c == old }), class)
		if !slices.Contains(others, class) { // it keeps its place, and so its key
			d.known = slices.DeleteFunc(slices.Clone(known), func(c string) bool { return c == class && c != old })
			d.known[slices.Index(d.known, old)] = class
		}
		if err = d.take(s); err != nil {
			s.revert()
		}
		return err
	})
}

// Undo takes back the latest step. One that later changes to the table have overtaken is forgotten.
func (d *Desk) Undo() error {
	return d.locked(func() error {
		if len(d.steps) == 0 {
			return errors.New("there is nothing to undo")
		}
		last := d.steps[len(d.steps)-1]
		_, err := d.apply(last.changes)
		if _, overtaken := errors.AsType[labelfile.ConflictError](err); err == nil || overtaken {
			d.steps = d.steps[:len(d.steps)-1]
		}
		if err == nil && last.revert != nil {
			last.revert()
		}
		return err
	})
}

// classes returns those that have labels or were added.
func (d *Desk) classes() []string {
	return slices.DeleteFunc(slices.Clone(d.known), func(class string) bool {
		return d.counts[class] == 0 && !slices.Contains(d.added, class)
	})
}
