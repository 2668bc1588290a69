package engine

import (
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/internal/op"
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
func Describe(m *graph.Model, output string) (Description, error) {
	e := examine(m, m.Ancestors(output))
	if obstacles := e.Obstacles(output); len(obstacles) > 0 {
		return Description{}, obstacles[0]
	}
	return e.Description, nil
}

// Obstacle is a reason why a model cannot be run or trained.
type Obstacle struct {
	// Node is nil where the obstacle lies in the input or the output.
	Node *graph.Node
	Err  error
}

func (o Obstacle) Error() string {
	if o.Node == nil {
		return o.Err.Error()
	}
	return fmt.Sprintf("%v: %v", o.Node, o.Err)
}

func (o Obstacle) Unwrap() error { return o.Err }

// Examination is what planning finds out when it carries on past obstacles.
// Behind one the shapes are unknown, so only operators and stored tensors are
// checked there, and not attributes.
type Examination struct {
	// Description covers the values and layers that no obstacle precedes.
	Description

	model  *graph.Model
	plan   *plan
	input  error
	failed map[*graph.Node]error
}

// Examine plans all of m.
func Examine(m *graph.Model) *Examination { return examine(m, m.Nodes) }

func examine(m *graph.Model, nodes []*graph.Node) *Examination {
	e := &Examination{model: m, failed: map[*graph.Node]error{}}
	if e.plan, e.input = newPlan(m, writtenBatch(m), parallel.New(1)); e.input != nil {
		e.plan = &plan{model: m, values: map[string]*value{}}
	}
	p, unknown := e.plan, map[string]bool{m.Input.Name: e.input != nil}
	for _, n := range nodes {
		blind, err := e.input != nil, op.Check(n)
		for _, name := range n.Inputs {
			if blind = blind || unknown[name]; err == nil && name != "" && !unknown[name] {
				_, err = p.lookup(name)
			}
		}
		if err == nil && !blind {
			err = p.add(n)
		}
		e.failed[n] = err
		for _, name := range n.Outputs {
			unknown[name] = name != "" && (blind || err != nil)
		}
	}
	e.Description = Description{map[string][]int{}, p.windows}
	for name, v := range p.values {
		if v.Batched && !unknown[name] {
			e.Shapes[name] = p.oneSample(v)
		}
	}
	return e
}

// oneSample returns the shape of a value for a batch of one.
func (p *plan) oneSample(v *value) []int {
	shape := slices.Clone(v.Shape)
	if len(shape) > 0 && shape[0]%p.env.Batch == 0 {
		shape[0] /= p.env.Batch
	}
	return shape
}

// Obstacles lists, in order, all that keeps the named value from being
// computed. The whole model runs if its Output has none.
func (e *Examination) Obstacles(value string) (obstacles []Obstacle) {
	if e.input != nil {
		obstacles = append(obstacles, Obstacle{Err: e.input})
	}
	for _, n := range e.model.Ancestors(value) {
		if err := e.failed[n]; err != nil {
			obstacles = append(obstacles, Obstacle{n, err})
		}
	}
	if len(obstacles) == 0 {
		if _, err := e.plan.result(value); err != nil {
			return []Obstacle{{Err: err}}
		}
	}
	return obstacles
}

// TrainingObstacles lists what keeps the model from being trained as a
// classifier in batches of any size: all that keeps it from running, if anything does.
func (e *Examination) TrainingObstacles() []Obstacle {
	if obstacles := e.Obstacles(e.model.Output); len(obstacles) > 0 {
		return obstacles
	}
	learns := func(string) bool { return true }
	if _, _, err := planTraining(e.model, learns, writtenBatch(e.model)+1, parallel.New(1)); err != nil {
		return []Obstacle{{Err: err}}
	}
	return nil
}
