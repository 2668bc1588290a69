package builder

import (
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// Rectify makes two features of each channel: how far it rises above a
// threshold, and how far it falls below its negative. It averages them over
// overlapping windows, and takes square roots, so that no strong response dominates.
// It suits competitive filters, whose responses have unit variance.
type Rectify struct {
	// Cells is the number of windows along each side, at most.
	Cells int
}

const (
	rectifyThreshold = 0.25
	// rootFloor keeps the root's gradient finite.
	rootFloor = 1e-4
)

func (r Rectify) addTo(d *draft) error {
	name, input, shape := d.name("rectify"), d.model.Output, d.shape
	if len(shape) < 2 || r.Cells < 1 {
		return fmt.Errorf("%s: %d windows do not fit the input of shape %s", name, r.Cells, graph.FormatShape(shape))
	}
	constant := func(suffix string, value float32) string { return d.filled(name+suffix, graph.Constant, value) }
	var signs []string
	for _, side := range []string{".high", ".low"} {
		if d.model.Output, d.shape = input, shape; side == ".low" {
			d.append(name+".negate", "Mul", nil, constant(".sign", -1))
		}
		d.append(name+side, "Add", nil, constant(side+".threshold", -rectifyThreshold))
		d.append(name+side+".relu", "Relu", nil)
		if err := d.add(name+side+".pool", "AveragePool",
			graph.Windows(shape[1:], r.along(shape[1]), r.along(shape[len(shape)-1]))); err != nil {
			return err
		}
		signs = append(signs, d.model.Output)
	}
	d.model.Output, d.shape = signs[0], append([]int{2 * d.shape[0]}, d.shape[1:]...)
	d.append(name+".both", "Concat", graph.Attrs{"axis": 1}, signs[1])
	d.append(name+".raise", "Add", nil, constant(".floor", rootFloor))
	d.append(name, "Sqrt", nil)
	return nil
}

// along returns the number of windows for a side: fewer than Cells, where that many would overlap too far.
func (r Rectify) along(side int) int {
	cells := min(r.Cells, side)
	for side%cells > max(side/cells, 2) {
		cells--
	}
	return cells
}
