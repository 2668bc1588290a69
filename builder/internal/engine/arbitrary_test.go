package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/internal/op"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func oneOf[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

func someOf[T any](r *rand.Rand, n int, options ...T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = oneOf(r, options...)
	}
	return values
}

func arbitraryTensor(r *rand.Rand, integer bool) *graph.Tensor {
	shape := someOf(r, r.IntN(5), 0, 1, 1, 1, 2, 2, 2, 2, 4, 4)
	if integer {
		shape = someOf(r, oneOf(r, 0, 1, 1, 1, 2), 0, 1, 1, 2, 4)
		return &graph.Tensor{Shape: shape, Ints: someOf[int64](r, graph.Size(shape), 0, 0, 1, 1, 1, 2, 2, 3, -1, -2,
			math.MaxInt64, math.MinInt64)}
	}
	return &graph.Tensor{Shape: shape, Floats: normals(r, graph.Size(shape))}
}

// Whatever a file holds, a node is computed or refused: it never reaches a
// kernel that cannot take it, and the layout never changes the result.
func TestArbitraryNodes(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	numbers := []int{0, 1, 1, 2, 3, -1, -2, 7, math.MaxInt, math.MinInt}
	for _, name := range op.Names() {
		for range 500 {
			n := &graph.Node{Name: "n", Op: name, Outputs: []string{"y"}, Attrs: graph.Attrs{}}
			m := &graph.Model{Opset: oneOf(r, 9, 18), Nodes: []*graph.Node{n}, Output: "y",
				Tensors: map[string]*graph.Tensor{}}
			var computed []string
			for i := range oneOf(r, 1, 1, 2, 2, 2, 3, 4, 5) {
				input, tensor := fmt.Sprint(i), arbitraryTensor(r, r.IntN(6) <= min(2*i, 2))
				n.Inputs, m.Tensors[input] = append(n.Inputs, input), tensor
				if len(tensor.Floats) > 0 && r.IntN(4) > 0 {
					computed = append(computed, input)
				}
			}
			for range r.IntN(2) {
				n.Attrs[oneOf(r, "axis", "axis", "keepdims", "to", "blocksize", "size", "group", "transA")] =
					oneOf(r, numbers...)
			}
			if r.IntN(3) == 0 {
				n.Attrs[oneOf(r, "axes", "perm", "pads", "kernel_shape", "split")] = someOf(r, r.IntN(5), numbers...)
			}
			if err := checkArbitrary(m, computed); err != nil {
				for _, input := range n.Inputs {
					t.Logf("input %v %v", m.Tensors[input].Shape, m.Tensors[input].Ints)
				}
				t.Errorf("%s %v with %v computed: %v", name, n.Attrs, computed, err)
				break
			}
		}
	}
}

func checkArbitrary(m *graph.Model, computed []string) (err error) {
	defer contain(&err)
	var results [][]float32
	for _, layout := range []op.Layout{op.Plain, op.ChannelsLast, op.Transposed} {
		p, err := newProbe(m, computed, layout, 1)
		if err != nil && strings.Contains(err.Error(), "internal error") {
			return err
		}
		if err != nil {
			return nil
		}
		result := p.forward().Floats
		if p.out.NeedsGrad {
			grads := p.backward(normals(rand.New(rand.NewPCG(7, 8)), len(result)))
			for _, name := range computed {
				plain := make([]float32, len(grads[name]))
				p.copyRelaid(plain, grads[name], m.Tensors[name].Shape, layout, op.Plain)
				result = append(result, plain...)
			}
		}
		results = append(results, append(result, 1))
	}
	if slices.ContainsFunc(results[0], func(v float32) bool { return v-v != 0 }) {
		return nil // outside the operator's domain
	}
	for _, result := range results[1:] {
		if err := testenv.Close(result, results[0], 1e-3); err != nil {
			return err
		}
	}
	return nil
}
