package op

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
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

// Overwriter is a kernel whose Backward may get its first inGrad in outGrad's memory.
type Overwriter interface{ Overwrites() bool }

// Value describes a node's input.
type Value struct {
	Shape  []int
	Layout Layout
	// Const is the value itself, where it is known beforehand and never changes.
	Const *graph.Tensor
	// NeedsGrad is set where training wants the gradient of this value.
	NeedsGrad bool
	// Batched is set where the value depends on the samples.
	Batched bool
	// Producer is the node that computes the value, if there is one.
	Producer *graph.Node
}

// Constant returns the value of a tensor.
func Constant(t *graph.Tensor) *Value { return &Value{Shape: t.Shape, Const: t} }

func (v *Value) isInteger() bool { return v.Const != nil && v.Const.Floats == nil }

// Result describes a node's output. With neither a Kernel nor Values, the
// output is the first input's memory under a new shape.
type Result struct {
	Shape  []int
	Layout Layout
	Kernel Kernel
	// Values are the outputs of a node that needs no kernel of its own:
	// constants, or the results of other operators.
	Values []*Value
}

// same is the result of a node whose output is v.
func same(v *Value) (Result, error) { return Result{Values: []*Value{v}}, nil }

type definition struct {
	minInputs, maxInputs int
	prepare              func(c *Call) (Result, error)
	firstInteger         int
	joins                bool
	note                 string
}

var definitions = map[string]*definition{}

// many is the greatest number of inputs of an operator that takes any number.
const many = math.MaxInt

// register adds a standard operator. The first minInputs inputs are required.
func register(name string, minInputs, maxInputs int, prepare func(c *Call) (Result, error)) *definition {
	definitions[name] = &definition{minInputs: minInputs, maxInputs: maxInputs, prepare: prepare, firstInteger: many}
	return definitions[name]
}

// integersFrom lets input i and the later ones be integer constants, or empty.
func (d *definition) integersFrom(i int) *definition {
	d.firstInteger = i
	return d
}

// joining lets every input depend on the samples, not only the first.
func (d *definition) joining() *definition {
	d.joins = true
	return d
}

// limits tells the manual what the operator refuses.
func (d *definition) limits(note string) *definition {
	d.note = note
	return d
}

// Names lists the supported operators.
func Names() []string { return slices.Sorted(maps.Keys(definitions)) }

// ErrUnsupported marks a valid node that cannot be computed here.
var ErrUnsupported = errors.New("not supported")

// Check finds what is wrong with a node whatever its inputs hold.
func Check(n *graph.Node) error {
	def, ok := definitions[n.Op]
	switch {
	case n.Domain != "":
		return fmt.Errorf("the operator, of the domain %q, is %w", n.Domain, ErrUnsupported)
	case n.Is("Loop", "If", "Scan"):
		return fmt.Errorf("control flow is %w: export with fixed sizes, and from PyTorch with dynamo=False",
			ErrUnsupported)
	case !ok:
		return fmt.Errorf("the operator is %w", ErrUnsupported)
	case len(n.Inputs) > def.maxInputs:
		return fmt.Errorf("it has %d inputs but takes at most %d", len(n.Inputs), def.maxInputs)
	case len(n.Inputs) < def.minInputs || slices.Contains(n.Inputs[:def.minInputs], ""),
		def.maxInputs == many && slices.Contains(n.Inputs, ""):
		return errors.New("it lacks a required input")
	}
	return nil
}

// Prepare checks a node and returns how to compute it. It allocates little:
// kernels take their memory when they first run.
func Prepare(c *Call) (Result, error) {
	if err := Check(c.Node); err != nil {
		return Result{}, err
	}
	def := definitions[c.Node.Op]
	c.Wanted = make([]Layout, len(c.In))
	for i, v := range c.In {
		if v == nil {
			continue
		}
		c.Wanted[i] = v.Layout
		if i < def.firstInteger {
			c.needFloats(i)
		}
		if i > 0 && v.Batched && !def.joins {
			c.mixSamples()
		}
	}
	if c.err != nil {
		return Result{}, c.err
	}
	result, err := def.prepare(c)
	if err = cmp.Or(c.err, err); err != nil {
		return Result{}, err
	}
	for _, name := range slices.Sorted(maps.Keys(c.Node.Attrs)) {
		if !slices.Contains(c.read, name) {
			return Result{}, fmt.Errorf("attribute %q is %w", name, ErrUnsupported)
		}
	}
	return result, nil
}
