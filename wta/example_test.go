package wta_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/wta"
)

// imprint is a whole rule: each filter becomes a patch of the data.
type imprint struct{}

func (imprint) Learn(ctx context.Context, t *wta.Task) error {
	patches, err := t.Patches(ctx, t.Filters.Rows)
	copy(t.Filters.Data, patches.Data)
	return err
}

func ExamplePretrain() {
	pixels := make([]byte, 100*16*16)
	_, _ = rand.NewChaCha8([32]byte{}).Read(pixels)
	unlabelled := dataset.New(&dataset.Bytes{Pixels: pixels, Size: 16 * 16}, []int{1, 16, 16}, nil, nil)

	for _, rule := range []wta.Rule{wta.Whitened{}, imprint{}} {
		model, err := builder.Build([]builder.Layer{builder.Conv{Filters: 8, Kernel: 5}, builder.ReLU{},
			builder.Dense{}}, builder.Options{Shape: unlabelled.Shape, Classes: []string{"a", "b"}})
		if err != nil {
			log.Fatal(err)
		}
		reports, err := wta.Pretrain(context.Background(), model, unlabelled, wta.Options{Rule: rule})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%T: %d of %s's filters never win\n", rule, reports[0].Dead, reports[0].Layer)
	}
	// Output:
	// wta.Whitened: 0 of conv1's filters never win
	// wta_test.imprint: 0 of conv1's filters never win
}
