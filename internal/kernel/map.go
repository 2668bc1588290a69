package kernel

import "math"

type mapFunc func(operands [maxOperands]*float32, strides [maxOperands]int, rows, cols int, scalars scalars)

const maxOperands = 7

type (
	scalars = [8]float32
	// lines holds one row of each operand.
	lines = [maxOperands][]float32
)

// Size is the extent of the matrices that a kernel works on.
type Size struct{ Rows, Cols int }

// Flat is the size of a single row of n floats.
func Flat(n int) Size { return Size{1, n} }

// Range is an interval to clamp to. ReLU is the range from zero up.
type Range struct{ Low, High float32 }

// Unbounded is the range that changes nothing.
var Unbounded = Range{float32(math.Inf(-1)), float32(math.Inf(1))}

func (r Range) clamp(v float32) float32 { return min(max(v, r.Low), r.High) }

// inside returns g where y lies strictly inside r, and otherwise zero.
func (r Range) inside(g, y float32) float32 {
	if y > r.Low && y < r.High {
		return g
	}
	return 0
}

func (r Range) scalars() scalars { return scalars{r.Low, r.High} }

func rangeOf(s scalars) Range { return Range{s[0], s[1]} }

// mapping is an elementwise kernel.
type mapping int

// twin is a mapping in plain Go. Listing one in twins also gives it its tests.
type twin struct {
	name     string
	operands int
	row      func(v lines, s scalars)
}

// run applies the mapping to each element of the operands, row by row.
func (m mapping) run(size Size, s scalars, operands ...Matrix) {
	if size.Rows == 0 || size.Cols == 0 {
		return
	}
	contiguous := true
	for _, o := range operands {
		contiguous = contiguous && o.Stride == size.Cols
	}
	if contiguous {
		size = Flat(size.Rows * size.Cols)
	}
	if int(m) < len(active.maps) && active.maps[m] != nil {
		var starts [maxOperands]*float32
		var strides [maxOperands]int
		for i, o := range operands {
			starts[i], strides[i] = o.first(size.Rows, size.Cols), o.Stride
		}
		active.maps[m](starts, strides, size.Rows, size.Cols, s)
		return
	}
	var v lines
	for row := range size.Rows {
		for i, o := range operands {
			v[i] = o.row(row, size.Cols)
		}
		twins[m].row(v, s)
	}
}
