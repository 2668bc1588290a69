package desk

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/wta/embedding"
)

// View is all that the page shows while labelling.
type View struct {
	Samples  int     `json:"samples"`
	Sounds   bool    `json:"sounds"`
	Labelled int     `json:"labelled"`
	Skipped  int     `json:"skipped"`
	Classes  []Class `json:"classes"`
	// Card is nil when nothing is left. Next has the samples that the following card will show.
	Card     *Card     `json:"card"`
	Next     []int     `json:"next"`
	Estimate *Estimate `json:"estimate"`
	// Undo describes the latest step.
	Undo   string `json:"undo"`
	Notice Notice `json:"notice"`
	// Problem says why no label can be saved now.
	Problem string `json:"problem"`
}

// Class has a Key to press, unless those have run out.
type Class struct {
	Name  string `json:"name"`
	Key   string `json:"key"`
	Count int    `json:"count"`
}

// Sample is a sample with its class, if it has one, and the likeliest classes.
type Sample struct {
	Sample  int     `json:"sample"`
	File    string  `json:"file"`
	Label   string  `json:"label"`
	Guesses []Guess `json:"guesses"`
}

// Guess is a class that a sample may have.
type Guess struct {
	Class       string  `json:"class"`
	Probability float32 `json:"probability"`
}

// Card is a pick with its neighbours, of which those in Group can be labelled with it.
type Card struct {
	Sample
	Random     bool     `json:"random"`
	Neighbours []Sample `json:"neighbours"`
	Group      []int    `json:"group"`
}

// Estimate is that of [embedding.Belief], with its history.
type Estimate struct {
	Error    float64    `json:"error"`
	Interval [2]float64 `json:"interval"`
	Checks   int        `json:"checks"`
	Curve    []Point    `json:"curve"`
	Levelled bool       `json:"levelled"`
}

// View returns the state of the work.
func (d *Desk) View() View {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	stale := d.refresh()
	queue, err := d.queue()
	v := View{Samples: d.samples.Len(), Sounds: d.samples.Rate > 0, Skipped: len(d.skipped), Classes: []Class{},
		Notice: d.notice}
	if err = cmp.Or(stale, err); err != nil {
		v.Problem = err.Error()
	}
	keys := keysOf(d.known)
	for _, class := range d.classes() {
		v.Classes = append(v.Classes, Class{class, keys[class], d.counts[class]})
		v.Labelled += d.counts[class]
	}
	if len(queue) > 0 {
		v.Card = d.card(queue)
	}
	if len(queue) > 1 {
		v.Next = append(d.neighbours(queue[1].Row), queue[1].Row)
	}
	if b := d.belief; hasEstimate(b, len(d.labelled())) {
		v.Estimate = &Estimate{b.Error, b.Interval, b.Checks, slices.Clone(d.curve), levelled(d.curve, len(d.learned))}
	}
	if len(d.steps) > 0 {
		v.Undo = d.steps[len(d.steps)-1].what
	}
	return v
}

func (d *Desk) neighbours(sample int) []int {
	const shown = 9
	all := d.learner.Neighbours(sample)
	return all[:min(len(all), shown)]
}

func (d *Desk) card(queue []embedding.Answer) *Card {
	pick := queue[0]
	c, group := &Card{d.describe(pick.Row), pick.Random, []Sample{}, []int{}}, d.group(pick.Row, queue)
	for _, other := range d.neighbours(pick.Row) {
		if c.Neighbours = append(c.Neighbours, d.describe(other)); slices.Contains(group, other) {
			c.Group = append(c.Group, other)
		}
	}
	return c
}

func (d *Desk) describe(sample int) Sample {
	const mostGuesses = 3
	guesses := []Guess{}
	for class := range d.belief.Probabilities.Cols {
		guesses = append(guesses, Guess{d.learned[class], d.belief.Probabilities.Row(sample)[class]})
	}
	slices.SortStableFunc(guesses, func(a, b Guess) int { return cmp.Compare(b.Probability, a.Probability) })
	return Sample{sample, d.file(sample), d.class(sample), guesses[:min(len(guesses), mostGuesses)]}
}

// classKeys leaves out the letters that the page's commands take.
const classKeys = "1234567890abcdhijmoqtvwxyz"

// keysOf deals keys in order, so that a new class moves none. A class that is named like a key gets it if it is free.
func keysOf(classes []string) map[string]string {
	keys, free := map[string]string{}, strings.Split(classKeys, "")
	for _, class := range classes[:min(len(classes), len(free))] {
		i := max(slices.Index(free, strings.ToLower(class)), 0)
		keys[class] = free[i]
		free = slices.Delete(free, i, i+1)
	}
	return keys
}
