package train_test

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/gorgonia"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/train"
)

func ExampleFit() {
	ctx, images := context.Background(), &dataset.Floats{Values: []float32{1, 1, 0, 0, 1, 0, 1, 0}, Size: 4}
	set := dataset.New(images, []int{1, 2, 2}, []int{0, 1}, []string{"top", "left"})
	model, err := builder.Build([]builder.Layer{builder.Dense{}},
		builder.Options{Shape: set.Shape, Classes: set.Classes})
	if err == nil {
		err = train.Fit(ctx, model, set, train.Options{})
	}
	if err != nil {
		log.Fatal(err)
	}
	e, err := train.Evaluate(ctx, model, set, builder.RunOptions{})
	fmt.Println(e.Confusion, err)
	// Output: [[1 0] [0 1]] <nil>
}

func ExampleWithLoss() {
	squaredError := func(outputs, targets *gorgonia.Node) (*gorgonia.Node, error) {
		return gorgonia.Mean(gorgonia.Must(gorgonia.Square(gorgonia.Must(gorgonia.Sub(outputs, targets)))))
	}
	ctx, images := context.Background(), &dataset.Floats{Values: []float32{1, 1, 0, 0, 1, 0, 1, 0}, Size: 4}
	set := dataset.New(images, []int{1, 2, 2}, []int{0, 1}, []string{"top", "left"})
	model, err := builder.Build([]builder.Layer{builder.Dense{}},
		builder.Options{Shape: set.Shape, Classes: set.Classes})
	if err == nil {
		err = train.Minimise(ctx, model, train.WithLoss(&train.Labels{Set: set, Size: 2}, squaredError),
			train.Options{Rate: 0.05})
	}
	if err != nil {
		log.Fatal(err)
	}
	network, _ := builder.Compile(model, builder.RunOptions{})
	outputs, err := network.RunSet(ctx, set)
	fmt.Printf("%.2f %.2f %v\n", outputs[0], outputs[3], err)
	// Output: 1.00 1.00 <nil>
}
