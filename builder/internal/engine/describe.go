package engine

import (
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/op"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

// Description is what planning finds out about a model without running it.
type Description struct {
	// Shapes holds each computed value's shape for a batch of one.
	Shapes map[string][]int
	// Windows holds, by node name, how each layer reads its input.
	Windows map[string]Windows
}

// Windows is how a convolution or dense layer reads its input.
type Windows struct {
	patch.Geometry
	Groups int
}

// Describe plans the part of m that leads to the named value.
func Describe(m *graph.Model, output string) (d Description, err error) {
	defer contain(&err)
	p, err := newPlan(m, 1, parallel.New(1))
	if err != nil {
		return d, err
	}
	d = Description{map[string][]int{m.Input.Name: p.input.Shape}, map[string]Windows{}}
	for _, n := range m.Ancestors(output) {
		k, err := p.add(n)
		if err != nil {
			return d, fmt.Errorf("%v: %w", n, err)
		}
		if v := p.values[n.Output()]; v.Const == nil {
			d.Shapes[n.Output()] = v.Shape
		}
		if g, groups, ok := op.Windows(k); ok {
			d.Windows[n.Name] = Windows{g, groups}
		}
	}
	if d.Shapes[output] == nil {
		return d, fmt.Errorf("the model computes no value %q from its input", output)
	}
	return d, nil
}
