package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
)

// catalogue says what samples there are, before any is read.
type catalogue struct {
	entries []entry
	// listed has the names of numbered classes, and their order, where the data states them.
	listed  classList
	samples samples
	// tabled is set if tables gave the labels.
	tabled bool
}

// entry describes a sample. Its label is empty if it has none.
type entry struct {
	label  string
	split  split
	skip   bool
	picked bool
}

// set returns the set that the sample belongs to, or noSplit.
func (e entry) set(poolOnly bool) split {
	switch {
	case e.skip || e.split.heldOut() && (poolOnly || e.label == ""):
		return noSplit
	case e.split.heldOut():
		return e.split
	case poolOnly || e.label == "" || e.split == unlabeledSplit:
		return unlabeledSplit
	}
	return trainSplit
}

func (c *catalogue) count(where func(entry) bool) (n int) {
	for _, e := range c.entries {
		if where(e) {
			n++
		}
	}
	return n
}

func anyEntry(entry) bool { return true }

// labels returns the distinct labels of some entries, sorted.
func (c *catalogue) labels(where func(entry) bool) []string {
	seen := map[string]bool{}
	for _, e := range c.entries {
		if e.label != "" && where(e) {
			seen[e.label] = true
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// assemble reads a catalogue's samples and deals them into sets.
func (l *loader) assemble(name string, c *catalogue) (*Data, error) {
	if err := cmp.Or(l.clearPlaceholders(c), l.refuseSeveral(c), l.refuseTypos(c)); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	l.nameClasses(c)
	classes, classOf, err := l.matchClasses(c)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if n := c.count(func(e entry) bool { return e.split.heldOut() && e.label == "" }); n > 0 && !l.opts.PoolOnly {
		l.note("ignored %s without labels in the validation and test splits", count(n, "sample"))
	}
	rows, training := l.pick(c)
	if len(rows) == 0 && len(c.entries) > 0 {
		return nil, fmt.Errorf(
			"%s has only validation or test samples, which are not used for learning, and need labels to be scored",
			name)
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s has no samples", name)
	}
	format, err := c.samples.prepare(rows, training)
	if err != nil {
		return nil, err
	}
	if format.sampleBytes() == 0 {
		return nil, fmt.Errorf("%s has samples of the shape %v, which hold no values", name, format.shape)
	}
	data := &Data{}
	sets := map[split]**Set{trainSplit: &data.Train, valSplit: &data.Val, testSplit: &data.Test,
		unlabeledSplit: &data.Unlabeled}
	sizes := map[split]int{}
	for _, row := range rows {
		sizes[c.entries[row].set(l.opts.PoolOnly)]++
	}
	damaged, err := l.load(c.samples, format, rows, tolerated(len(rows)), func(row int, loaded sample) {
		split := c.entries[row].set(l.opts.PoolOnly)
		set := sets[split]
		if *set == nil {
			*set = &Set{Shape: format.shape, Signal: format.signal, Rate: l.rate(format), Classes: classes,
				samples: make([]sample, 0, sizes[split])}
		}
		if split != unlabeledSplit {
			loaded.label, loaded.picked = classOf[c.entries[row].label], c.entries[row].picked
		}
		(*set).samples = append((*set).samples, loaded)
	})
	if len(damaged) > 0 {
		noun := "image"
		if l.rate(format) > 0 {
			noun = "sound"
		}
		l.note("skipped %s that cannot be read: %s", count(len(damaged), noun), some(damaged))
	}
	return data, err
}

// rate returns the samples a second of a format, or 0 if it holds no sound.
func (l *loader) rate(f format) int {
	if len(f.shape) != 2 {
		return 0
	}
	return l.opts.Rate
}

// tolerated returns how many of n files may be damaged before that looks like a
// fault in all of them.
func tolerated(n int) int { return min(max(n/50, 2), n/3) }

// pick returns the entries to read, in order, and those among them that may
// decide the samples' shape: held-out samples do so only where there are no others.
func (l *loader) pick(c *catalogue) (rows, training []int) {
	var bySet [unlabeledSplit + 1][]int
	for row, e := range c.entries {
		set := e.set(l.opts.PoolOnly)
		bySet[set] = append(bySet[set], row)
	}
	for set := trainSplit; set <= unlabeledSplit; set++ {
		if limit := l.opts.Limit; limit > 0 && len(bySet[set]) > limit {
			shuffle(rand.New(rand.NewPCG(l.opts.Seed, limitStream+uint64(set))), bySet[set])
			l.note("read a sample of %d of the %d %s samples", limit, len(bySet[set]), set)
			bySet[set] = bySet[set][:limit]
		}
	}
	rows, training = slices.Concat(bySet[trainSplit:]...), slices.Concat(bySet[trainSplit], bySet[unlabeledSplit])
	slices.Sort(rows)
	slices.Sort(training)
	if len(training) == 0 {
		return rows, rows
	}
	return rows, training
}
