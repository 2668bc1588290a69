package engine

import (
	"errors"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/internal/op"
)

// writtenBatch returns the batch size at which the graph has its meaning.
func writtenBatch(m *graph.Model) int { return max(m.Input.Batch, 1) }

// foldingAllowance lets constants be copied a few times, but keeps a small
// file from asking for large ones.
func foldingAllowance(m *graph.Model) int {
	allowance := 1 << 24
	for _, t := range m.Tensors {
		allowance += 4 * len(t.Floats)
	}
	return allowance
}

// add plans one of the model's nodes.
func (p *plan) add(n *graph.Node) (err error) {
	defer contain(&err)
	in := make([]*value, len(n.Inputs))
	for i, name := range n.Inputs {
		if name == "" {
			continue
		}
		if in[i], err = p.lookup(name); err != nil {
			return err
		}
	}
	out, err := p.apply(n, in)
	for i, v := range out[:min(len(out), len(n.Outputs))] {
		if p.values[n.Outputs[i]] = v; !slices.Contains(in, v) {
			v.Producer = n
		}
	}
	return err
}

// apply plans a node of the model, or one that an operator is made of.
func (p *plan) apply(n *graph.Node, in []*value) ([]*value, error) {
	// Operators see only the op.Value inside a value, and make their own constants.
	owners := map[*op.Value]*value{nil: nil}
	expose := func(v *value) *op.Value {
		if v == nil {
			return nil
		}
		owners[&v.Value] = v
		return &v.Value
	}
	own := func(exposed []*op.Value) (values []*value) {
		for _, e := range exposed {
			v, ok := owners[e]
			if !ok {
				v, p.spare = constant(e.Const), p.spare-len(e.Const.Floats)-2*len(e.Const.Ints)
			}
			values = append(values, v)
		}
		return values
	}
	call := &op.Call{Env: p.env, Node: n, Plan: func(part *graph.Node, operands []*op.Value) (*op.Value, error) {
		out, err := p.apply(part, own(operands))
		if err != nil {
			return nil, err
		}
		return expose(out[0]), nil
	}}
	for _, v := range in {
		call.In = append(call.In, expose(v))
	}
	if p.spare < 0 {
		return nil, errTooManyConstants
	}
	result, err := op.Prepare(call)
	if err != nil || result.Values != nil {
		return own(result.Values), err
	}
	if g, groups, ok := op.Windows(result.Kernel); ok {
		g.Images = max(1, g.Images/p.env.Batch)
		p.windows[n.Name] = Windows{g, groups}
	}
	out, err := p.place(n.Name, result, in, call.Wanted)
	if err != nil {
		return nil, err
	}
	return []*value{out}, nil
}

var errTooManyConstants = errors.New("the graph computes far more constants than it stores")

// place turns a result into a constant, a view or a step.
func (p *plan) place(name string, r op.Result, in []*value, wanted []op.Layout) (*value, error) {
	if r.Kernel == nil && in[0].Const != nil {
		reshaped := *in[0].Const
		reshaped.Shape = r.Shape
		return constant(&reshaped), nil
	}
	if err := checkShape(r.Shape); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(in, func(v *value) bool { return v != nil && v.Const == nil }) {
		if p.spare -= graph.Size(r.Shape); p.spare < 0 {
			return nil, errTooManyConstants
		}
	}
	in = slices.Clone(in)
	for i, v := range in {
		if v != nil {
			in[i] = p.inLayout(v, wanted[i])
		}
	}
	if r.Kernel == nil {
		return view(in[0], r.Shape, r.Layout), nil
	}
	return p.addStep(name, r, in...), nil
}
