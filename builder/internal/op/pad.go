package op

import (
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func init() { register("Pad", 1, 4, preparePad).integersFrom(0).limits("a constant value") }

// padModes maps a position outside 0..n−1 to the one whose value it takes.
var padModes = map[string]func(i, n int) int{
	"constant": func(_, _ int) int { return -1 },
	"edge":     func(i, n int) int { return min(max(i, 0), n-1) },
	"wrap":     func(i, n int) int { return (i%n + n) % n },
	"reflect": func(i, n int) int {
		period := max(1, 2*n-2)
		i = (i%period + period) % period
		return min(i, period-i)
	},
}

func preparePad(c *Call) (Result, error) {
	shape, pads, axes := c.In[0].Shape, c.list(1, "pads"), c.list(3, "")
	if axes == nil {
		axes = sequence(0, len(shape))
	}
	axes = c.axes(len(shape), axes...)
	mode := attr(c, "mode", "constant")
	outside := padModes[mode]
	if outside == nil {
		return Result{}, fmt.Errorf("attribute \"mode\" = %q is %w", mode, ErrUnsupported)
	}
	if len(pads) != 2*len(axes) || c.err != nil {
		return Result{}, fmt.Errorf("the pads %v do not fit an input of shape %s", pads, graph.FormatShape(shape))
	}
	picks := wholeAxes(shape)
	for i, axis := range axes {
		// Negative pads crop first, and what remains is padded.
		before, after := pads[i], pads[len(axes)+i]
		n := shape[axis] + min(before, 0) + min(after, 0)
		if min(before, after) < -MaxElements || max(before, after) > MaxElements || n < 1 {
			return Result{}, fmt.Errorf("the pads %v are out of range for an input of shape %s", pads,
				graph.FormatShape(shape))
		}
		if before == 0 && after == 0 {
			continue
		}
		picks[axis] = pick{axis, shape[axis] + before + after, func(i int) int {
			if i -= max(before, 0); i < 0 || i >= n {
				i = outside(i, n)
			}
			if i < 0 {
				return i
			}
			return i - min(before, 0)
		}}
	}
	return c.selected(picks, c.scalar(2, attr(c, "value", float32(0))))
}
