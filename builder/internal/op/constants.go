package op

import (
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

const (
	// MaxElements bounds one value, a whole batch of it: kernels use 32-bit offsets.
	MaxElements = 1 << 30
	// maxFilled bounds a constant that an operator computes while planning.
	maxFilled = 1 << 22
	maxAxes   = 32
)

// sizeWithin returns the number of elements in a shape from a file.
func sizeWithin(shape []int, limit int) (int, error) {
	if len(shape) > maxAxes {
		return 0, fmt.Errorf("a shape with %d axes has more than the limit of %d", len(shape), maxAxes)
	}
	bound := 1
	for _, d := range shape {
		if d < 0 {
			return 0, fmt.Errorf("the shape %s has a negative size", graph.FormatShape(shape))
		}
		if d > limit/bound {
			return 0, fmt.Errorf("the shape %s has more than %d values", graph.FormatShape(shape), limit)
		}
		bound *= max(d, 1)
	}
	return graph.Size(shape), nil
}

// fill is the result whose integer at each position is element(position).
func fill(shape []int, element func(position []int) int64) (Result, error) {
	size, err := sizeWithin(shape, maxFilled)
	if err != nil {
		return Result{}, err
	}
	t, position := &graph.Tensor{Shape: shape, Ints: make([]int64, size)}, make([]int, len(shape))
	for i := range t.Ints {
		for axis, rest := len(shape)-1, i; axis >= 0; axis-- {
			position[axis], rest = rest%shape[axis], rest/shape[axis]
		}
		t.Ints[i] = element(position)
	}
	return same(Constant(t))
}

// offsetAt returns where a tensor holds a position of a shape that it is broadcast to.
func offsetAt(shape, position []int) (offset int) {
	for axis, d := range shape {
		offset = offset*d + position[axis+len(position)-len(shape)]%d
	}
	return offset
}

func (v *Value) integerAt(position []int) int64 { return v.Const.Ints[offsetAt(v.Shape, position)] }

func number(v float32) *Value { return Constant(&graph.Tensor{Floats: []float32{v}}) }

func integers(values ...int) *Value {
	return Constant(&graph.Tensor{Shape: []int{len(values)}, Ints: convert[int64](values)})
}

func convert[To, From int | int64 | float32](values []From) []To {
	converted := make([]To, len(values))
	for i, v := range values {
		converted[i] = To(v)
	}
	return converted
}

// sequence returns the numbers from lo up to, but without, hi.
func sequence(lo, hi int) []int {
	var numbers []int
	for i := lo; i < hi; i++ {
		numbers = append(numbers, i)
	}
	return numbers
}

func ones(n int) []int { return slices.Repeat([]int{1}, max(n, 0)) }
