package desk

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/wta/embedding"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/labelfile"
)

// How a file came to be in the table.
const picked, random, alike = "picked", "random", "alike"

// Desk numbers its samples from 0. It is safe for concurrent use.
type Desk struct {
	// ctx ends the work that goes on between calls.
	ctx       context.Context
	samples   *dataset.Set
	positions map[dataset.ID]int
	files     *files

	mutex   sync.Mutex
	table   *labelfile.File
	learner *embedding.Learner
	reading
	// known has every class so far in a steady order, and added those that stay although they have no label.
	known, added []string
	curve        []Point
	// picks are those that were made for the page. They reach the table with their labels.
	picks  []embedding.Answer
	coming func() ([]embedding.Answer, error)
	// skipped samples are not offered again, and trusted labels not suspected.
	skipped map[int]bool
	trusted map[int]string
	steps   []step
	notice  Notice
}

// reading is what follows from the table.
type reading struct {
	// rows has each listed sample's row, and classOf each label's class, which is empty if it stands for none.
	rows    map[int]labelfile.Row
	classOf map[string]string
	counts  map[string]int
	// answers has the samples that are labelled or wait for it, in order. Their labels are positions in learned.
	answers []embedding.Answer
	learned []string
	belief  embedding.Belief
}

// read takes in the table as it is now, and solves the head.
func (d *Desk) read() (err error) {
	rows, uses := d.table.Rows(), map[string]int{}
	for _, row := range rows {
		uses[row.Label]++
	}
	d.reading = reading{rows: map[int]labelfile.Row{}, classOf: dataset.ClassesOf(uses), counts: map[string]int{}}
	var order []int
	for _, row := range rows {
		if class := d.classOf[row.Label]; class != "" {
			d.counts[class]++
			position(&d.known, class)
		}
		sample, found := d.positions[d.files.find(row.File)]
		if _, listed := d.rows[sample]; found && !listed {
			order = append(order, sample)
		}
		if found && d.class(sample) == "" { // of its copies, the first with a label counts
			d.rows[sample] = row
		}
	}
	for _, sample := range order {
		row := d.rows[sample]
		a := embedding.Answer{Row: sample, Label: dataset.NoLabel, Random: row.Chosen == random,
			Alike: row.Chosen == alike}
		if class := d.class(sample); class != "" {
			a.Label = position(&d.learned, class)
		}
		if row.Label != "" || row.Chosen != "" {
			d.answers = append(d.answers, a)
		}
	}
	d.belief, err = d.learner.Solve(d.answers)
	d.plot()
	return err
}

// position finds a name in a list, at whose end it is added if need be.
func position(list *[]string, name string) int {
	if !slices.Contains(*list, name) {
		*list = append(*list, name)
	}
	return slices.Index(*list, name)
}

// class returns a sample's, or nothing.
func (d *Desk) class(sample int) string { return d.classOf[d.rows[sample].Label] }

// file returns a sample's name in the table.
func (d *Desk) file(sample int) string {
	if row, listed := d.rows[sample]; listed {
		return row.File
	}
	return d.files.name(d.samples.Name(sample))
}

// Notice is something that has happened unasked. Serial counts them.
type Notice struct {
	Serial int    `json:"serial"`
	Text   string `json:"text"`
}

// refresh takes in what other programs have written to the table.
func (d *Desk) refresh() error {
	changed, restored, err := d.table.Refresh()
	if err != nil || !changed {
		return err
	}
	d.notice = Notice{d.notice.Serial + 1, "Took in changes to the table."}
	if restored > 0 {
		d.notice.Text = fmt.Sprintf("The table was saved without %d of your labels, so they were put back.", restored)
	}
	return d.read()
}

// locked does some work on the table as it is on disk.
func (d *Desk) locked(work func() error) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if err := d.refresh(); err != nil {
		return err
	}
	return work()
}

// Counts returns the labels of each class in the table, after putting back any that another program has dropped.
func (d *Desk) Counts() (counts map[string]int, err error) {
	err = d.locked(func() error { counts = d.counts; return nil })
	return counts, err
}
