package graph

import (
	"slices"
	"strconv"
	"strings"
)

// Role says what training may do to a tensor.
type Role uint8

const (
	// Constant tensors never change: shapes, fixed preprocessing, gains.
	Constant Role = iota
	// Parameter tensors follow their gradient.
	Parameter
	// Statistic tensors are a normalisation's running mean and variance.
	Statistic
)

// Tensor is a stored value, in row-major order.
type Tensor struct {
	Shape []int
	// Floats holds any floating-point type and Ints any integer or boolean
	// type. The other is nil. Both are nil where Unsupported is set.
	Floats []float32
	Ints   []int64
	// IntType names the type of Ints as ONNX does, such as UINT8. Empty means INT64.
	IntType string
	// Unsupported names the element type of a tensor that cannot be computed
	// with. It is an obstacle only to the nodes that read it.
	Unsupported string
	Role        Role
	// FilterNorm, when positive, marks a competitive layer's weight: training
	// scales each filter back to this L2 norm after every update.
	FilterNorm float32
}

// NewTensor returns a tensor of zeros.
func NewTensor(role Role, shape ...int) *Tensor {
	return &Tensor{Shape: slices.Clone(shape), Floats: make([]float32, Size(shape)), Role: role}
}

// Clone returns a copy that shares no memory with t.
func (t *Tensor) Clone() *Tensor {
	c := *t
	c.Shape, c.Floats, c.Ints = slices.Clone(t.Shape), slices.Clone(t.Floats), slices.Clone(t.Ints)
	return &c
}

// Size returns the number of elements in a shape.
func Size(shape []int) int {
	size := 1
	for _, d := range shape {
		size *= d
	}
	return size
}

// FormatShape writes a shape as in 25×1×5×5.
func FormatShape(shape []int) string {
	if len(shape) == 0 {
		return "scalar"
	}
	parts := make([]string, len(shape))
	for i, d := range shape {
		parts[i] = strconv.Itoa(d)
	}
	return strings.Join(parts, "×")
}
