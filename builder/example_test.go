package builder_test

import (
	"context"
	"fmt"
	"log"

	"github.com/wtaonnx/wtaonnx/builder"
)

func Example() {
	block := builder.Residual{Body: []builder.Layer{builder.Conv{Filters: 8, Kernel: 3, Padding: builder.Same},
		builder.BatchNorm{}}}
	layers := []builder.Layer{builder.Conv{Filters: 8, Kernel: 5}, builder.ReLU{}, block, builder.ReLU{},
		builder.GlobalPool{}, builder.Dense{}}
	model, err := builder.Build(layers, builder.Options{Shape: []int{3, 32, 32}, Classes: []string{"cat", "dog"}})
	if err != nil {
		log.Fatal(err)
	}
	network, err := builder.Compile(model, builder.RunOptions{})
	if err != nil {
		log.Fatal(err)
	}
	logits, err := network.Run(context.Background(), make([]float32, 5*32*32*3))
	fmt.Println(len(logits), "logits for 5 images;", err)
	// Output: 10 logits for 5 images; <nil>
}
