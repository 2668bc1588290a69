package dataset

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// Each use of a seed has a random stream of its own.
const (
	drawStream = 0xda7a0 + iota
	splitStream
	limitStream
	placeStream = 0x91ace << 40
)

// Draw keeps n labels, shared among the classes as evenly as their sizes allow.
// The rest, which is nil if empty, has no labels and keeps the order of s.
// For one seed, a smaller draw is part of a larger one.
func (s *Set) Draw(n int, seed uint64) (labelled, rest *Set, err error) {
	if err := s.CheckClasses(); err != nil {
		return nil, nil, err
	}
	random := rand.New(rand.NewPCG(seed, drawStream))
	classes := s.shuffledClasses(random)
	available := 0
	for _, members := range classes {
		available += len(members)
	}
	if n > available {
		return nil, nil, fmt.Errorf("%d labels were asked for, but the data has %d", n, available)
	}
	if n < len(classes) {
		return nil, nil, fmt.Errorf("%d labels cannot cover %d classes", n, len(classes))
	}
	shuffle(random, classes)
	drawn := make([]bool, s.Len())
	for round := 0; n > 0; round++ {
		classes = slices.DeleteFunc(classes, func(members []int) bool { return len(members) == round })
		for _, members := range classes[:min(n, len(classes))] {
			drawn[members[round]] = true
			n--
		}
	}
	if labelled, rest = s.partition(drawn); rest != nil {
		rest = rest.WithoutLabels()
	}
	return labelled, rest, nil
}

// Split holds out a fraction of each class: at least one sample, but never the
// class's last. Unlabelled samples are kept. Both parts keep the order of s,
// and held is nil if it is empty.
func (s *Set) Split(fraction float64, seed uint64) (kept, held *Set) {
	if !(fraction > 0) || s.Len() == 0 {
		return s, nil
	}
	out := make([]bool, s.Len())
	for _, members := range s.shuffledClasses(rand.New(rand.NewPCG(seed, splitStream))) {
		share := int(math.Round(min(fraction, 1) * float64(len(members))))
		for _, i := range members[:min(max(share, 1), len(members)-1)] {
			out[i] = true
		}
	}
	held, kept = s.partition(out)
	return kept, held
}

// CheckClasses returns an error unless a classifier can be trained on s.
func (s *Set) CheckClasses() error {
	first := NoLabel
	for i := range s.Len() {
		switch label := s.Label(i); {
		case first == NoLabel:
			first = label
		case label != NoLabel && label != first:
			return nil
		}
	}
	if first == NoLabel {
		return errors.New("the data has no labelled training samples: give each class a folder, or add a CSV file " +
			"of names and labels")
	}
	return fmt.Errorf("the data has only one class, %q, and a classifier needs at least two; "+
		"if the files' names hold the classes, give that field's number to --label-column", s.Classes[first])
}

// shuffledClasses returns the positions in each class that has any.
func (s *Set) shuffledClasses(random *rand.Rand) [][]int {
	classes := make([][]int, len(s.Classes))
	for i, sample := range s.samples {
		if sample.label != NoLabel {
			classes[sample.label] = append(classes[sample.label], i)
		}
	}
	for _, members := range classes {
		shuffle(random, members)
	}
	return slices.DeleteFunc(classes, func(members []int) bool { return members == nil })
}

func shuffle[T any](random *rand.Rand, list []T) {
	random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
}

// partition returns the marked samples and the others, each nil if empty.
func (s *Set) partition(marked []bool) (in, out *Set) {
	pick := func(want bool) *Set {
		var positions []int
		for i, mark := range marked {
			if mark == want {
				positions = append(positions, i)
			}
		}
		if positions == nil {
			return nil
		}
		return s.Subset(positions)
	}
	return pick(true), pick(false)
}
