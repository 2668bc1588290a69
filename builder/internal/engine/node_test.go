package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/internal/op"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

// nodeCase is one of ONNX's node tests, as node_cases.py prints it.
type nodeCase struct {
	Name  string
	Opset int
	Nodes []struct {
		graph.Node
		Attributes map[string]struct {
			Int    *int
			Float  *float32
			String *string
			Ints   []int
			Floats []float32
			Tensor *caseTensor
		}
	}
	Inputs, Outputs []caseTensor
}

type caseTensor struct {
	graph.Tensor
	Name string
	Bits []uint32
	Half bool
}

func (c caseTensor) tensor() *graph.Tensor {
	if c.Bits != nil {
		c.Floats = make([]float32, len(c.Bits))
	}
	for i, bits := range c.Bits {
		c.Floats[i] = math.Float32frombits(bits)
	}
	return &c.Tensor
}

func (c nodeCase) model() *graph.Model {
	m := &graph.Model{Opset: c.Opset, Tensors: map[string]*graph.Tensor{}}
	for _, in := range c.Inputs {
		m.Tensors[in.Name] = in.tensor()
	}
	for _, n := range c.Nodes {
		n.Attrs = graph.Attrs{}
		for name, a := range n.Attributes {
			switch {
			case a.Int != nil:
				n.Attrs[name] = *a.Int
			case a.Float != nil:
				n.Attrs[name] = *a.Float
			case a.String != nil:
				n.Attrs[name] = *a.String
			case a.Tensor != nil:
				n.Attrs[name] = a.Tensor.tensor()
			case a.Floats != nil:
				n.Attrs[name] = a.Floats
			default:
				n.Attrs[name] = a.Ints
			}
		}
		m.Nodes = append(m.Nodes, &n.Node)
	}
	return m
}

// check computes every output, and the gradients of the computed inputs.
func (c nodeCase) check(computed []string, layout op.Layout) error {
	m := c.model()
	for _, output := range c.Outputs {
		m.Output = output.Name
		p, err := newProbe(m, computed, layout, 2)
		if err != nil {
			return err
		}
		got, want := p.forward(), output.tensor()
		if !slices.Equal(got.Shape, want.Shape) || !slices.Equal(got.Ints, want.Ints) ||
			len(got.Floats) != len(want.Floats) {
			return fmt.Errorf("got %v %v, want %v %v", got.Shape, got.Ints, want.Shape, want.Ints)
		}
		for i, w := range want.Floats {
			// The relative tolerance is that of ONNX's own runner.
			if g := got.Floats[i]; g != w && !(g != g && w != w) &&
				!(math.Abs(float64(g-w)) <= 1e-3*math.Abs(float64(w))+1e-6) {
				return fmt.Errorf("value %d is %g, want %g", i, g, w)
			}
		}
		// Floor and Ceil have steps, where no slope can be measured.
		if p.out.NeedsGrad && !m.Nodes[0].Is("Floor", "Ceil", "Round") {
			if err := p.checkSlopes(); err != nil {
				return err
			}
		}
	}
	return nil
}

// TestONNXNodeCases runs each case with constant inputs, then with the first
// and with all of them computed, in both layouts.
func TestONNXNodeCases(t *testing.T) {
	decoder := json.NewDecoder(bytes.NewReader(testenv.Python(t, "node_cases.py", op.Names()...)))
	passed, refused, differentiated := map[string]int{}, 0, 0
	total := 0
	for ; decoder.More(); total++ {
		var c nodeCase
		if err := decoder.Decode(&c); err != nil {
			t.Fatal(err)
		}
		err := c.check(nil, op.Plain)
		if errors.Is(err, op.ErrUnsupported) {
			refused++
			t.Logf("%s: %v", c.Name, err)
			continue
		}
		var floats []string
		for _, in := range c.Inputs {
			if len(in.Bits) > 0 {
				floats = append(floats, in.Name)
			}
		}
		for _, layout := range []op.Layout{op.Plain, op.ChannelsLast} {
			for _, computed := range [][]string{floats[:min(1, len(floats))], floats} {
				if failure := c.check(computed, layout); err == nil && !errors.Is(failure, op.ErrUnsupported) {
					err = failure
				}
			}
		}
		if err != nil {
			t.Errorf("%s: %v", c.Name, err)
			continue
		}
		passed[c.Nodes[0].Op]++
		differentiated += min(1, len(floats))
	}
	t.Logf("%d cases for %d operators: %d pass (%d with floats), %d are refused", total, len(op.Names()), total-refused,
		differentiated, refused)
	for _, name := range op.Names() {
		// ImageScaler was withdrawn from ONNX, with its tests.
		if passed[name] == 0 && name != "ImageScaler" {
			t.Errorf("no case of %s passes", name)
		}
	}
}
