package dataset_test

import (
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
)

func ExampleNew() {
	images := &dataset.Bytes{Pixels: make([]byte, 6*8*8), Size: 8 * 8}
	set := dataset.New(images, []int{1, 8, 8}, []int{0, 0, 0, 0, 1, 1}, []string{"cat", "dog"})
	labelled, rest, err := set.Draw(2, 1)
	fmt.Println(labelled.ClassCounts(), rest.Len(), err)
	// Output: [1 1] 4 <nil>
}
