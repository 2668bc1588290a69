package desk

import (
	"errors"
	"slices"
	"sync"

	"github.com/wtaonnx/wtaonnx/wta/embedding"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/labelfile"
)

// Pick adds up to n rows without a label to the table, and returns their files.
func (d *Desk) Pick(n int) (paths []string, err error) {
	err = d.locked(func() error {
		picks, err := d.learner.Pick(d.ctx, n, d.answers)
		if err != nil {
			return err
		} else if picks == nil {
			return errors.New("every sample has a label, or a row that waits for one, or is a copy of such a sample")
		}
		var changes []labelfile.Change
		for _, p := range picks {
			changes = append(changes, labelfile.Change{File: d.file(p.Row), Chosen: chosen(p)})
			paths = append(paths, d.samples.Name(p.Row))
		}
		if err = d.refresh(); err == nil { // picking takes a while
			_, err = d.apply(changes)
		}
		return err
	})
	return paths, err
}

func chosen(pick embedding.Answer) string {
	if pick.Random {
		return random
	}
	return picked
}

// offered returns the table's answers, and after them the page's picks that have no label.
func (d *Desk) offered() []embedding.Answer {
	all, seen := slices.Clone(d.answers), map[int]bool{}
	for _, a := range all {
		seen[a.Row] = true
	}
	for _, p := range d.picks {
		if !seen[p.Row] {
			all, seen[p.Row] = append(all, p), true
		}
	}
	return all
}

// waiting returns the picks that are still to be labelled, in order.
func (d *Desk) waiting() []embedding.Answer {
	return slices.DeleteFunc(d.offered(), func(a embedding.Answer) bool {
		return d.rows[a.Row].Label != "" || d.skipped[a.Row]
	})
}

// queue is waiting, with more picks if there were none. Those are made while the last few are labelled.
func (d *Desk) queue() ([]embedding.Answer, error) {
	const lastFew = 2
	for {
		waiting := d.waiting()
		if len(waiting) <= lastFew && d.coming == nil {
			learner, earlier, count := d.learner.Clone(), d.offered(), 2*embedding.RandomEvery
			if len(earlier) == 0 {
				count *= 2 // more units at once cover the data better
			}
			coming := sync.OnceValues(func() ([]embedding.Answer, error) { return learner.Pick(d.ctx, count, earlier) })
			go func() { _, _ = coming() }()
			d.coming = coming
		}
		if len(waiting) > 0 {
			return waiting, nil
		}
		picks, err := d.coming()
		if d.picks, d.coming = append(d.picks, picks...), nil; picks == nil {
			return nil, err
		}
	}
}
