package experiment_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/wtaonnx/wtaonnx/wta/experiment"
)

func ExampleTrain() {
	dir, err := os.MkdirTemp("", "run")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	result, err := experiment.Train(context.Background(), experiment.Settings{
		Data: "../../cmd/wtaonnx/sample", Labels: 500, Run: dir,
		Arch: "conv16k5,maxpool4,bn,relu", Steps: new(200),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("most digits are right:", result.Error < 0.2)
	// Output: most digits are right: true
}
