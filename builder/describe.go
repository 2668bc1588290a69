package builder

import (
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/internal/engine"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// Description holds the shape of each computed value, for a batch of one, and
// how each layer reads its input.
type Description = engine.Description

// Describe checks the part of m that leads to the named value, without running it.
func Describe(m *graph.Model, value string) (Description, error) { return engine.Describe(m, value) }

// Examination is a Description that also lists every [Obstacle] to computing
// a value, to running the model and to training it.
type Examination = engine.Examination

// Obstacle is a reason why a model cannot be run or trained, with its node.
type Obstacle = engine.Obstacle

// Examine checks all of m without running it, and carries on past obstacles.
func Examine(m *graph.Model) *Examination { return engine.Examine(m) }

// KernelTier names the instruction set in use, such as avx512, avx2 or go. It
// is the fastest that the processor has, unless the environment variable
// WTAONNX_KERNELS names another.
func KernelTier() string {
	tier, _ := kernel.Active() // compiling a model reports the error
	return tier.Name
}

// Classes returns the number of a classifier's outputs, or why m cannot be run as one.
func Classes(m *graph.Model) (int, error) {
	d, err := Describe(m, m.Output)
	if err != nil {
		return 0, err
	}
	shape := d.Shapes[m.Output]
	if size := graph.Size(shape); size > 1 && slices.Contains(shape, size) {
		return size, nil
	}
	return 0, fmt.Errorf(
		"it is not a classifier: its output %q has the shape %s, not a score for each of several classes", m.Output,
		graph.FormatShape(shape))
}

// Products returns the number of multiplications that m's layers make for one sample.
func Products(m *graph.Model) (float64, error) {
	d, err := Describe(m, m.Output)
	products := 1.0
	for _, l := range m.Layers() {
		products += float64(graph.Size(d.Shapes[l.Output()])) * float64(len(l.Weight.Floats)/l.Filters())
	}
	return products, err
}
