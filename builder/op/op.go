package op

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// Kernel computes one node for fixed shapes. Its inputs come in the node's
// order, nil where left out or not floating-point.
type Kernel interface {
	Forward(in [][]float32, out []float32)
	// Backward follows a Forward on the same values. It overwrites each
	// inGrad that is not nil, and leaves outGrad as it is.
	Backward(in [][]float32, out, outGrad []float32, inGrad [][]float32)
}

// Fuser is a kernel that can also do the work of the only reader of its output.
type Fuser interface {
	// Fuse reports whether it took next over. If so, its output is now
	// next's, and next's other inputs that are not constant follow its own.
	Fuse(next Kernel) bool
}

// Value describes a node's input.
type Value struct {
	Shape  []int
	Layout Layout
	// Const is the value itself, where it is known beforehand and never changes.
	Const *graph.Tensor
	// NeedsGrad is set where training wants the gradient of this value.
	NeedsGrad bool
}

// Result describes a node's output. With neither a Kernel nor a Const, the
// output is the first input's memory under a new shape.
type Result struct {
	Shape  []int
	Layout Layout
	Kernel Kernel
	// Const is the output of a node that needs no kernel to know it.
	Const *graph.Tensor
}

type definition struct {
	minInputs, maxInputs int
	prepare              func(c *Call) (Result, error)
}

var definitions = map[string]definition{}

// register adds a standard operator. The first minInputs inputs are required.
func register(name string, minInputs, maxInputs int, prepare func(c *Call) (Result, error)) {
	definitions[name] = definition{minInputs, maxInputs, prepare}
}

// Names lists the supported operators.
func Names() []string { return slices.Sorted(maps.Keys(definitions)) }

// ErrUnsupported marks a valid node that cannot be computed here.
var ErrUnsupported = errors.New("not supported")

// Prepare checks a node and returns how to compute it. It allocates little:
// kernels take their memory when they first run.
func Prepare(c *Call) (Result, error) {
	def, ok := definitions[c.Node.Op]
	if !ok || c.Node.Domain != "" {
		return Result{}, fmt.Errorf("the operator is %w", ErrUnsupported)
	}
	if len(c.In) < def.minInputs || len(c.In) > def.maxInputs || slices.Contains(c.In[:def.minInputs], nil) {
		return Result{}, fmt.Errorf("it has %d inputs but takes from %d to %d", len(c.In), def.minInputs, def.maxInputs)
	}
	c.Wanted = make([]Layout, len(c.In))
	for i, v := range c.In {
		if v != nil {
			c.Wanted[i] = v.Layout
		}
	}
	result, err := def.prepare(c)
	if c.err != nil {
		return Result{}, c.err
	}
	if err != nil {
		return Result{}, err
	}
	for _, name := range slices.Sorted(maps.Keys(c.Node.Attrs)) {
		if !slices.Contains(c.read, name) {
			return Result{}, fmt.Errorf("attribute %q is %w", name, ErrUnsupported)
		}
	}
	return result, nil
}
