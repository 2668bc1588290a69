package export_test

import (
	"fmt"
	"log"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/export"
)

func ExampleMarshal() {
	model, err := builder.Build([]builder.Layer{builder.Conv{Filters: 8, Kernel: 5}, builder.Dense{}},
		builder.Options{Shape: []int{1, 28, 28}, Classes: []string{"cat", "dog"}})
	if err != nil {
		log.Fatal(err)
	}
	file, err := export.Marshal(model, export.Options{})
	if err == nil {
		model, err = export.Unmarshal(file)
	}
	fmt.Println(model.Input.Name, model.Input.Shape, model.Output, model.Classes, err)
	// Output: image [1 28 28] logits [cat dog] <nil>
}
