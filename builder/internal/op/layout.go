package op

import (
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// Layout is the order of a value's elements in memory.
type Layout uint8

const (
	// Plain is row-major order, as in an ONNX file.
	Plain Layout = iota
	// ChannelsLast has axis 1 moved to the end: NHWC for an image.
	ChannelsLast
	// Transposed has the first axis moved to the end: a matrix by columns.
	Transposed
)

// order returns the axes from the slowest in memory to the fastest.
func (l Layout) order(rank int) []int {
	axes := sequence(0, rank)
	switch {
	case l == ChannelsLast && rank > 2:
		return slices.Concat(axes[:1], axes[2:], axes[1:2])
	case l == Transposed && rank > 1:
		return slices.Concat(axes[1:], axes[:1])
	}
	return axes
}

// strides returns the distance in memory between neighbours along each axis.
func (l Layout) strides(shape []int) []int {
	strides, step := make([]int, len(shape)), 1
	for _, axis := range slices.Backward(l.order(len(shape))) {
		strides[axis], step = step, step*shape[axis]
	}
	return strides
}

// sharedLayout is the layout in which to combine values into one of the given rank.
func sharedLayout(rank int, values ...*Value) Layout {
	if rank > 2 && slices.ContainsFunc(values, func(v *Value) bool {
		return v.Layout == ChannelsLast &&
			len(v.Shape) == rank
	}) {
		return ChannelsLast
	}
	return Plain
}

// matrices views a shape as the matrices whose transposition gives the layout.
func (l Layout) matrices(shape []int) (count int, size kernel.Size) {
	switch {
	case l == ChannelsLast && len(shape) > 2:
		return shape[0], kernel.Size{Rows: shape[1], Cols: graph.Size(shape[2:])}
	case l == Transposed && len(shape) > 1:
		return 1, kernel.Size{Rows: shape[0], Cols: graph.Size(shape[1:])}
	}
	return 1, kernel.Flat(graph.Size(shape))
}

// Relayout returns the kernel that changes a value's layout to or from Plain,
// or nil if both layouts put its elements in the same order.
func Relayout(e *Env, shape []int, from, to Layout) Kernel {
	count, size := max(from, to).matrices(shape)
	if from == to || size.Rows == 1 || size.Cols == 1 {
		return nil
	}
	if to == Plain {
		size.Rows, size.Cols = size.Cols, size.Rows
	}
	return &relayout{e, count, size}
}

type relayout struct {
	*Env
	count int
	size  kernel.Size
}

func (r *relayout) Forward(in [][]float32, out []float32) { r.transpose(r.count, r.size, out, in[0]) }

func (r *relayout) Backward(_ [][]float32, _, outGrad []float32, inGrad [][]float32) {
	r.transpose(r.count, kernel.Size{Rows: r.size.Cols, Cols: r.size.Rows}, inGrad[0], outGrad)
}

// transpose transposes count matrices of the given size that lie end to end.
func (e *Env) transpose(count int, size kernel.Size, dst, src []float32) {
	each := size.Rows * size.Cols
	if count == 1 {
		e.transposeMatrix(size, kernel.Rows(dst, size.Rows), kernel.Rows(src, size.Cols))
		return
	}
	e.pool.Split(count, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			kernel.TransposeWords(size, dst[i*each:], src[i*each:])
		}
	})
}

func (e *Env) transposeMatrix(size kernel.Size, dst, src kernel.Matrix) {
	const block = 16
	e.pool.Split(kernel.CeilDiv(size.Cols, block), func(_, lo, hi int) {
		cols := min(hi*block, size.Cols) - lo*block
		kernel.Transpose(kernel.Size{Rows: size.Rows, Cols: cols}, dst.From(lo*block, 0), src.From(0, lo*block))
	})
}

func roundUp(a, multiple int) int { return kernel.CeilDiv(a, multiple) * multiple }
