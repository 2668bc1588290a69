package embedding

import (
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// Wide builds two broad convolutions with random filters, after the given layers,
// which leave a map of the given shape. Both feed the features, on a grid of 3×3.
// A fine network has smaller filters and pools less between them, which suits textures.
func Wide(before []builder.Layer, shape []int, fine bool, opts builder.Options) (Features, error) {
	const cells = 3
	side := int(math.Round(math.Pow(float64(graph.Size(shape[1:])), 1/float64(len(shape)-1))))
	stride := (side + 39) / 40
	kernel, middle, filters := 4+stride, 8, 256
	if fine {
		kernel, middle, filters = 2+stride, 15, 384
	}
	if len(shape) == 2 { // as many positions and values as an image would give
		stride = (side + 999) / 1000
		kernel, middle = 16*stride, 64
	}
	first := builder.Conv{Filters: 64, Kernel: min(kernel, shape[1]),
		KernelWidth: min(kernel, shape[len(shape)-1]), Stride: stride}
	second := builder.Conv{Filters: filters, Kernel: 2}
	if slices.Min(shape[1:])-kernel < 2*stride {
		second.Kernel = 1
	}
	layers := append(slices.Clip(before), first, builder.Rectify{Cells: middle}, second, builder.Rectify{Cells: cells},
		builder.Dense{})
	m, err := builder.Build(layers, opts)
	if err != nil {
		return Features{}, err
	}
	convolutions := m.Layers()
	lower, upper := convolutions[1].Input(0), m.Producer(m.Head().Input(0)).Input(0)
	d, err := builder.Describe(m, upper)
	if err != nil {
		return Features{}, err
	}
	grid := d.Shapes[upper][2:]
	m.Output = lower
	m.Append("lower", "AveragePool", graph.Windows(d.Shapes[lower][2:], grid[0], grid[len(grid)-1]))
	m.Append("maps", "Concat", graph.Attrs{"axis": 1}, upper)
	m.Prune(m.Output)
	return Of(m)
}
