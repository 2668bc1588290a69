// Package feed settles how samples are fed to a model that exists, and what its
// outputs are called. Other people's files rarely say either.
package feed

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// Stated is what the user says of a model. The zero value says nothing.
type Stated struct {
	// Size is the side of the input's free dimensions.
	Size   int
	Signal bool
	Pixels Pixels
	// Classes names the outputs in order. A single name is a file that lists them.
	Classes []string
}

// freeSide is the default for the dimensions of an input that its file leaves free.
const freeSide = 64

// Apply fixes the sizes of the model's input, and overrides what its file says.
func (s Stated) Apply(m *graph.Model, note func(string)) error {
	in := &m.Input
	if len(in.Shape) == 0 {
		return fmt.Errorf("the shape of its input %q is unknown", in.Name)
	}
	in.Signal = in.Signal || s.Signal
	if in.Resizable && s.Size != 0 {
		clear(in.Shape[1:])
	}
	free := slices.Contains(in.Shape[1:], 0)
	if !free && s.Size != 0 && slices.ContainsFunc(in.Shape[1:], func(side int) bool { return side != s.Size }) {
		return usage.Errorf("it takes samples of %s, so the size cannot be %d", graph.FormatShape(in.Shape), s.Size)
	}
	for i := 1; i < len(in.Shape); i++ {
		in.Shape[i] = cmp.Or(in.Shape[i], s.Size, freeSide)
	}
	if in.Shape[0] = cmp.Or(in.Shape[0], 3); free && s.Size == 0 {
		note(fmt.Sprintf("the model takes samples of any size, and gets %s: set the size to change that",
			graph.FormatShape(in.Shape)))
	}
	if s.Pixels.Given() {
		s.Pixels.applyTo(in)
	}
	if _, _, err := in.Affine(); err != nil || len(s.Classes) == 0 {
		return usage.Mark(err)
	}
	return name(m, s.Classes)
}

func name(m *graph.Model, classes []string) (err error) {
	if len(classes) == 1 {
		if classes, err = export.ReadClasses(classes[0]); err != nil {
			return err
		}
	}
	count, err := builder.Classes(m)
	if m.Classes = classes; err == nil && count != len(classes) {
		return usage.Errorf("it has %d classes, but %d names are given", count, len(classes))
	}
	return err
}

// classNames returns a classifier's classes, or else their positions.
func classNames(m *graph.Model) ([]string, error) {
	count, err := builder.Classes(m)
	names := make([]string, count)
	for i := range names {
		names[i] = m.ClassName(i)
	}
	return names, err
}
