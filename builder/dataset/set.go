package dataset

import (
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// NoLabel is the label of an unlabelled sample.
const NoLabel = -1

// Source stores samples of one shape. It is safe for concurrent readers.
type Source interface {
	Len() int
	// Read writes sample i to dst with the channels last: height, width,
	// channel. Pixels lie in 0..1; a signal keeps its own units.
	Read(i int, dst []float32) error
	// Name identifies sample i to a person, for instance by its file.
	Name(i int) string
}

// Set is a list of samples and their labels. Subsets share the samples' storage.
type Set struct {
	// Shape is one sample's: channels, height, width; or channels, length.
	Shape []int
	// Signal is set where the values are measurements, not pixels.
	Signal bool
	// Rate is a sound's samples a second, and otherwise 0.
	Rate int
	// Classes names the labels.
	Classes []string

	samples []sample
}

type sample struct {
	source       Source
	index, label int32
	id, family   ID
	picked       bool
}

// New returns a set of all the samples in source. Labels index classes or are
// NoLabel; nil leaves every sample unlabelled.
func New(source Source, shape, labels []int, classes []string) *Set {
	s := &Set{Shape: shape, Classes: classes, samples: make([]sample, source.Len())}
	for i := range s.samples {
		s.samples[i] = sample{source: source, index: int32(i), label: NoLabel}
		if labels != nil {
			s.samples[i].label = int32(labels[i])
		}
	}
	return s
}

// Len returns the number of samples. A nil set has none.
func (s *Set) Len() int {
	if s == nil {
		return 0
	}
	return len(s.samples)
}

// SampleSize returns the number of values in a sample.
func (s *Set) SampleSize() int { return graph.Size(s.Shape) }

// Read writes sample i to dst, as [Source] describes.
func (s *Set) Read(i int, dst []float32) error {
	return s.samples[i].source.Read(int(s.samples[i].index), dst[:s.SampleSize()])
}

// Name identifies sample i to a person.
func (s *Set) Name(i int) string { return s.samples[i].source.Name(int(s.samples[i].index)) }

// Label returns the class of sample i, or NoLabel.
func (s *Set) Label(i int) int { return int(s.samples[i].label) }

// Random reports whether sample i may stand for the data in measuring an error. One that
// its table marks as picked may not: picks are either typical or where classes meet.
func (s *Set) Random(i int) bool { return !s.samples[i].picked }

// Subset returns the samples at the given positions.
func (s *Set) Subset(positions []int) *Set {
	sub := *s
	sub.samples = make([]sample, len(positions))
	for i, p := range positions {
		sub.samples[i] = s.samples[p]
	}
	return &sub
}

// WithoutLabels returns the same samples with their labels forgotten.
func (s *Set) WithoutLabels() *Set {
	if s == nil {
		return nil
	}
	bare := *s
	bare.samples = slices.Clone(s.samples)
	for i := range bare.samples {
		bare.samples[i].label = NoLabel
	}
	return &bare
}

// Join returns the samples of s followed by those of other, which may be nil.
// Both must have one shape, and one list of classes where labelled.
func (s *Set) Join(other *Set) *Set {
	if other.Len() == 0 {
		return s
	}
	joined := *s
	joined.samples = slices.Concat(s.samples, other.samples)
	return &joined
}

// ClassCounts returns how many samples each class has.
func (s *Set) ClassCounts() []int {
	counts := make([]int, len(s.Classes))
	for _, sample := range s.samples {
		if sample.label != NoLabel {
			counts[sample.label]++
		}
	}
	return counts
}

// Filter returns the samples at whose positions keep is true. It is nil if s is.
func (s *Set) Filter(keep func(i int) bool) *Set {
	if s == nil {
		return nil
	}
	return s.Subset(slices.DeleteFunc(linalg.Indices(s.Len()), func(i int) bool { return !keep(i) }))
}

// Spread returns at most n samples, evenly spaced through the set. It is nil if s is.
func (s *Set) Spread(n int) *Set {
	if s == nil {
		return nil
	}
	positions := make([]int, min(n, s.Len()))
	for i := range positions {
		positions[i] = i * s.Len() / len(positions)
	}
	return s.Subset(positions)
}

// WithClasses returns the same samples with labels that index other names.
// A label that [MatchClasses] does not find among them is dropped.
func (s *Set) WithClasses(names []string) *Set {
	if s == nil {
		return nil
	}
	renamed, position := s.WithoutLabels(), MatchClasses(s.Classes, names)
	renamed.Classes = names
	for i, sample := range s.samples {
		if sample.label != NoLabel {
			renamed.samples[i].label = int32(position[sample.label])
		}
	}
	return renamed
}

// SampleShape returns Shape.
func (s *Set) SampleShape() []int { return s.Shape }
