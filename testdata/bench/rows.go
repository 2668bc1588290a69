package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/wta"
)

// paperMACs returns the multiplications in each layer of the paper's network, for one image.
func paperMACs(filters float64) (first, rest float64) {
	return 24 * 24 * 25 * filters, 8*8*25*filters*50 + 800*100 + 100*10
}

func rows() []row {
	var all []row
	for _, n := range []struct {
		name    string
		filters int
	}{{"paper", 25}, {"paper-100", 100}} {
		first, rest := paperMACs(float64(n.filters))
		all = append(all,
			row{"train/" + n.name, training(n.name, digits, 100), 200 * (2*first + 3*rest)},
			row{"wta/" + n.name, competing(n.filters, digits), 200 * first})
	}
	first, rest := paperMACs(25)
	return append(all,
		row{"train/dense-input", training("paper", noise(1000, 1, 28), 100), 200 * (2*first + 3*rest)},
		row{"wta/dense-input", competing(25, noise(1000, 1, 28)), 200 * first},
		row{"wta/1024-colour", competing(1024, noise(1000, 3, 32)), 200 * 28 * 28 * 75 * 1024},
		row{"train/residual", training("residual", noise(256, 3, 32), 64), 0},
		row{"train/resnet18", training("resnet18", noise(64, 3, 128), 32), 0},
		row{"train/mobilenet_v2", training("mobilenet_v2", noise(64, 3, 128), 32), 0},
		row{"infer/paper/1", inferring("paper", digits, 1), 2 * (first + rest)},
		row{"infer/paper/100", inferring("paper", digits, 100), 200 * (first + rest)},
		row{"infer/resnet18/1", inferring("resnet18", noise(1, 3, 224), 1), 0},
		row{"infer/resnet18/16", inferring("resnet18", noise(16, 3, 224), 16), 0},
		row{"infer/mobilenet_v2/1", inferring("mobilenet_v2", noise(1, 3, 224), 1), 0},
		row{"infer/mobilenet_v2/16", inferring("mobilenet_v2", noise(16, 3, 224), 16), 0},
		row{"job/mnist-99", toNinetyNine, 0},
		row{"job/load-jpeg", loading, 0},
		row{"job/pretrain-resnet18", pretraining, 0},
	)
}

type (
	samples func(b *bench) *dataset.Set
	setup   = func(b *bench) (contender, map[string]contender, error)
)

func digits(b *bench) *dataset.Set {
	return b.digits.Subset(dataset.NewOrder(b.digits.Len(), 1).Batch(0, 10_000))
}

// noise gives images without a single zero, in ten classes.
func noise(n, channels, side int) samples {
	return func(b *bench) *dataset.Set {
		random, size := rand.New(rand.NewPCG(1, 1)), channels*side*side
		pixels, labels := make([]byte, n*size), make([]int, n)
		for i := range pixels {
			pixels[i], labels[i/size] = byte(1+random.IntN(255)), i/size%10
		}
		return dataset.New(&dataset.Bytes{Pixels: pixels, Size: size}, []int{channels, side, side}, labels,
			b.digits.Classes)
	}
}

var errTurnOver = errors.New("the turn is over")

// training times SGD steps, each with the fetching of its batch, on the peer's own network and weights.
func training(network string, data samples, batch int) setup {
	return func(b *bench) (contender, map[string]contender, error) {
		set := data(b)
		peers, err := b.peer.prepare("train", network, set, batch)
		if err != nil {
			return nil, nil, err
		}
		m, err := export.ReadFile(b.peer.model())
		if err == nil && strings.HasPrefix(network, "paper") && set.Len() > 1000 {
			peers["stock gorgonia"], err = stockGorgonia(m.Layers()[0].Filters(), set, batch)
		}
		return func() (float64, error) {
			var s stopwatch
			err := train.Fit(b.ctx, m, set, train.Options{Steps: 1 << 30, Batch: batch, Optimizer: train.SGD,
				Schedule: train.Constant, Rate: 0.01, Threads: *threads,
				Hooks: []train.Hook{func(context.Context, *train.Loop) error {
					if s.lap() {
						return errTurnOver
					}
					return nil
				}}})
			if !errors.Is(err, errTurnOver) {
				return 0, err
			}
			return s.median(), nil
		}, peers, err
	}
}

// competing times steps of the paper's rule on 5×5 patches of 100 images.
func competing(filters int, data samples) setup {
	return func(b *bench) (contender, map[string]contender, error) {
		set := data(b)
		peers, err := b.peer.prepare("wta", fmt.Sprint(filters), set, 100)
		if err != nil {
			return nil, nil, err
		}
		m, err := builder.Build([]builder.Layer{builder.Conv{Filters: filters, Kernel: 5}, builder.GlobalPool{},
			builder.Dense{}}, builder.Options{Shape: set.Shape, Classes: []string{"a", "b"}})
		return func() (float64, error) {
			ctx, stop := context.WithCancel(b.ctx)
			defer stop()
			var s stopwatch
			_, err := wta.Pretrain(ctx, m, set,
				wta.Options{Rule: wta.Paper{}, Steps: 1 << 30, Rate: wta.PaperRate, Threads: *threads,
					Progress: func(string, int, int) {
						if s.lap() {
							stop()
						}
					}})
			if !errors.Is(err, context.Canceled) {
				return 0, err
			}
			return s.median(), nil
		}, peers, err
	}
}

// inferring times one call on the file that ONNX Runtime runs.
func inferring(network string, data samples, batch int) setup {
	return func(b *bench) (contender, map[string]contender, error) {
		set := data(b)
		peers, err := b.peer.prepare("infer", network, set, batch)
		var m *graph.Model
		if err == nil {
			m, err = export.ReadFile(b.peer.model())
		}
		values := make([]float32, batch*set.SampleSize())
		for i := 0; i < batch && err == nil; i++ {
			err = set.Read(i, values[i*set.SampleSize():])
		}
		if err != nil {
			return nil, nil, err
		}
		compiled, err := builder.Compile(m, builder.RunOptions{Threads: *threads})
		return repeatedly(func() error {
			_, err := compiled.Run(b.ctx, values)
			return err
		}), peers, err
	}
}
