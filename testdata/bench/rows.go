package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/wta"
)

// compact is the kind of network that train chooses for colour images of 32×32.
const compact = "conv64k5,maxpool2,bn,relu,conv128k3p1,maxpool2,bn,relu,conv192k3p1,bn,relu,avgpool4s3"

// compactForTiles is the one that it chooses for a few thousand of 64×64.
const compactForTiles = "conv32k4s2,maxpool2,bn,relu,conv64k3,maxpool2,bn,relu,conv128k3,bn,relu,avgpool2s2"

func rows() []row {
	all := []row{
		{"train/paper", training("paper", digits, 100)},
		{"train/paper-100", training("paper-100", digits, 100)},
		{"train/compact", training(compact, noise(256, 3, 32), 64)},
		{"train/compact-tiles", training(compactForTiles, noise(256, 3, 64), 64)},
		{"train/resnet18", training("resnet18", noise(64, 3, 128), 32)},
		{"train/mobilenet_v2", training("mobilenet_v2", noise(64, 3, 128), 32)},
	}
	for i := range uint64(8) {
		d := draw(*seed, i)
		name := fmt.Sprintf("train/drawn/%d %d×%d×%d×%d %s", i, d.batch, d.channels, d.side, d.side, d.arch)
		all = append(all, row{name, training(d.arch, noise(256, d.channels, d.side), d.batch)})
	}
	all = append(all,
		row{"wta/paper", competing(25, digits)},
		row{"wta/paper-100", competing(100, digits)},
		row{"wta/dense-input", competing(25, noise(1000, 1, 28))},
		row{"wta/1024-colour", competing(1024, noise(1000, 3, 32))},
		row{"stages: compete, features, project, solve", labelFree})
	for _, n := range []struct {
		name, network string
		side          int
	}{{"default", "", 64}, {"resnet18", "resnet18", 224},
		{"mobilenet_v2", "mobilenet_v2", 224}} {
		for _, batch := range []int{1, 16} {
			all = append(all, row{fmt.Sprintf("infer/%s/%d", n.name, batch),
				inferring(n.network, noise(batch, 3, n.side), batch)})
		}
	}
	return append(all,
		row{"command/train/paper", trainCommand("paper")},
		row{"command/train/paper-100", trainCommand("paper-100")},
		row{"command/train/default", defaultCommand},
		row{"command/pick/1200", pickCommand(1200)},
		row{"command/pick/3500", pickCommand(3500)},
		row{"command/predict/20", predictCommand(20)},
		row{"command/predict/3500", predictCommand(3500)},
		row{"command/embed/10", embedCommand(10)},
		row{"command/embed/200", embedCommand(200)},
		row{"command/pretrain", pretrainCommand},
		row{"load/12-megapixels", loading})
}

type samples func(b *bench) *dataset.Set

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
		if err == nil && network == "paper" {
			peers["stock gorgonia"], err = stockGorgonia(m.Layers()[0].Filters(), set, batch)
		}
		return func() (measure, error) {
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
				return measure{}, err
			}
			return measure{Seconds: s.median()}, nil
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
		return func() (measure, error) {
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
				return measure{}, err
			}
			return measure{Seconds: s.median()}, nil
		}, peers, err
	}
}

// inferring times one call on the file that ONNX Runtime runs. Without a network, that is the default's export.
func inferring(network string, data samples, batch int) setup {
	return func(b *bench) (contender, map[string]contender, error) {
		if network == "" {
			var err error
			if network, err = b.defaultExport(); err != nil {
				return nil, nil, err
			}
		}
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

// loading reads ten large photographs at 224×224, with an empty cache.
func loading(b *bench) (contender, map[string]contender, error) {
	folder, err := b.input("large", 10)
	return func() (measure, error) {
		cache, err := os.MkdirTemp(b.dir, "cache")
		if err != nil {
			return measure{}, err
		}
		start := now()
		_, err = dataset.Open(b.ctx, folder, dataset.Options{Size: 224, CacheDir: cache})
		return measure{Seconds: now() - start}, err
	}, b.job(false, "load", folder), err
}
