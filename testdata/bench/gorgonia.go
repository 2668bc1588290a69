package main

import (
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
)

// stockGorgonia trains the paper's network, less its biases, on gorgonia's own operators.
func stockGorgonia(filters int, set *dataset.Set, batch int) (contender, error) {
	g, must := gorgonia.NewGraph(), gorgonia.Must
	var weights gorgonia.Nodes
	weight := func(name string, shape ...int) *gorgonia.Node {
		weights = append(weights, gorgonia.NewTensor(g, tensor.Float32, len(shape), gorgonia.WithShape(shape...),
			gorgonia.WithName(name), gorgonia.WithInit(gorgonia.GlorotN(1))))
		return weights[len(weights)-1]
	}
	given := func(name string, values []float32, shape ...int) *gorgonia.Node {
		return gorgonia.NodeFromAny(g, tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values)),
			gorgonia.WithName(name))
	}
	images, targets := make([]float32, batch*28*28), make([]float32, batch*10)
	for i := range batch {
		if err := set.Read(i, images[i*28*28:]); err != nil {
			return nil, err
		}
		targets[i*10+set.Label(i)] = 1
	}
	x := given("images", images, batch, 1, 28, 28)
	for _, w := range []*gorgonia.Node{weight("conv1", filters, 1, 5, 5), weight("conv2", 50, filters, 5, 5)} {
		x = must(gorgonia.Rectify(must(gorgonia.Conv2d(x, w, tensor.Shape{5, 5}, []int{0, 0}, []int{1, 1},
			[]int{1, 1}))))
		x = must(gorgonia.MaxPool2D(x, tensor.Shape{2, 2}, []int{0, 0}, []int{2, 2}))
	}
	x = must(gorgonia.Rectify(must(gorgonia.Mul(must(gorgonia.Reshape(x, tensor.Shape{batch, 800})),
		weight("dense1", 800, 100)))))
	x = must(gorgonia.LogSoftMax(must(gorgonia.Mul(x, weight("dense2", 100, 10)))))
	loss := must(gorgonia.Neg(
		must(gorgonia.Mean(must(gorgonia.HadamardProd(x, given("targets", targets, batch, 10)))))))
	if _, err := gorgonia.Grad(loss, weights...); err != nil {
		return nil, err
	}
	machine, solver := gorgonia.NewTapeMachine(g, gorgonia.BindDualValues(weights...)),
		gorgonia.NewVanillaSolver(gorgonia.WithLearnRate(0.01))
	return repeatedly(func() error {
		defer machine.Reset()
		if err := machine.RunAll(); err != nil {
			return err
		}
		return solver.Step(gorgonia.NodesToValueGrads(weights))
	}), nil
}
