package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/internal/op"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// probe runs any graph forward and backward, with some of its tensors treated
// as computed values in a chosen layout.
type probe struct {
	*plan
	inputs map[string]*value
	out    *value
}

func newProbe(m *graph.Model, computed []string, layout op.Layout, threads int) (*probe, error) {
	m = m.Clone()
	m.Input = graph.Input{Name: "unused", Shape: []int{1}}
	planned, err := newPlan(m, 1, parallel.New(threads))
	if err != nil {
		return nil, err
	}
	p := &probe{plan: planned, inputs: map[string]*value{}}
	for _, name := range computed {
		t := m.Tensors[name]
		v := newValue(t.Shape, layout, true)
		v.data = kernel.Alloc[float32](v.size)
		p.copyRelaid(v.data, t.Floats, t.Shape, op.Plain, layout)
		p.values[name], p.inputs[name] = v, v
	}
	for _, n := range m.Nodes {
		if err := p.add(n); err != nil {
			return nil, Obstacle{n, err}
		}
	}
	if p.out, err = p.lookup(m.Output); err != nil || p.out.Const != nil {
		return p, err
	}
	p.out = p.inLayout(p.out, op.Plain)
	p.out.readers++
	p.prune()
	p.fuse()
	for _, s := range p.steps {
		s.out.data = dirty(s.out.size)
		p.bind(s)
	}
	return p, nil
}

// dirty returns memory that spoils any result that it is not cleared from.
func dirty(n int) []float32 {
	data := kernel.Alloc[float32](n)
	for i := range data {
		data[i] = float32(math.NaN())
	}
	return data
}

func (p *probe) forward() *graph.Tensor {
	if p.out.Const != nil {
		return p.out.Const
	}
	for _, s := range p.steps {
		s.forward()
	}
	return &graph.Tensor{Shape: p.out.Shape, Floats: slices.Clone(p.out.data)}
}

// backward returns each input's gradient, in the input's layout.
func (p *probe) backward(outGrad []float32) map[string][]float32 {
	grads := map[*buffer][]float32{}
	add := func(b *buffer, term []float32) {
		if grads[b] == nil {
			grads[b] = kernel.Alloc[float32](b.size)
		}
		for i, v := range term {
			grads[b][i] += v
		}
	}
	add(p.out.buffer, outGrad)
	for _, s := range slices.Backward(p.steps) {
		inGrad := make([][]float32, len(s.in))
		for i, v := range s.in {
			if v != nil && v.NeedsGrad {
				inGrad[i] = dirty(v.size)
			}
		}
		s.kernel.Backward(s.inData, s.out.data, grads[s.out.buffer], inGrad)
		for i, grad := range inGrad {
			if grad != nil {
				add(s.in[i].buffer, grad)
			}
		}
	}
	named := map[string][]float32{}
	for name, v := range p.inputs {
		add(v.buffer, nil)
		named[name] = grads[v.buffer]
	}
	return named
}

func normals(r *rand.Rand, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(r.NormFloat64())
	}
	return values
}

// checkSlopes compares a sample of the gradients with finite differences. At a
// kink, anything between the slopes on its two sides is right.
func (p *probe) checkSlopes() error {
	r := rand.New(rand.NewPCG(1, 2))
	base := p.forward().Floats
	outGrad := normals(r, len(base))
	for name, grad := range p.backward(outGrad) {
		data := p.inputs[name].data
		for range 12 {
			i := r.IntN(len(data))
			x := data[i]
			var noise float64
			slope := func(step float32) (sum float64) {
				data[i] = x + step*max(1, x/100, -x/100)
				for j, y := range p.forward().Floats {
					sum += float64(y-base[j]) * float64(outGrad[j]) / float64(data[i]-x)
					if y != base[j] {
						noise += math.Abs(2e-7 * float64(y) * float64(outGrad[j]) / float64(data[i]-x))
					}
				}
				data[i] = x
				return sum
			}
			left, right, got := slope(-1e-3), slope(1e-3), float64(grad[i])
			if margin := noise + 0.01*math.Abs(got) + 2e-3; !math.IsNaN(left+right) &&
				!(got >= min(left, right)-margin && got <= max(left, right)+margin) {
				return fmt.Errorf("the gradient of %s[%d] is %g, but the slopes are %g and %g", name, i, got, left,
					right)
			}
		}
	}
	return nil
}
