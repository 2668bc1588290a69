package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/wta"
)

// Whole jobs are timed from the start of a process to its end: ours as a copy
// of this program, chosen by this variable, and the peer's as jobs.py.
const childVariable = "BENCH_JOB"

func child(job string) {
	flag.Parse()
	jobs := map[string]func(context.Context, []string) error{"mnist-99": trainToNinetyNine, "load": load,
		"pretrain": pretrain}
	if err := jobs[job](context.Background(), flag.Args()); err != nil {
		log.Fatal(err)
	}
	status, _ := os.ReadFile("/proc/self/status") // only Linux has it
	log.Printf("%s, ours: %s", job, regexp.MustCompile(`VmHWM:.*`).Find(status))
}

func wholeJob(job string, args ...string) (contender, map[string]contender, error) {
	self, err := os.Executable()
	timed := func(program string, first ...string) contender {
		return func() (float64, error) {
			cmd := exec.Command(program, append(first, args...)...)
			cmd.Stderr, cmd.Env = os.Stderr, append(os.Environ(), childVariable+"="+job)
			start := time.Now()
			err := cmd.Run()
			return time.Since(start).Seconds(), err
		}
	}
	count := strconv.Itoa(*threads)
	return timed(self, "-threads", count),
		map[string]contender{"PyTorch": timed(*python, script("jobs.py"), job, count)}, err
}

func toNinetyNine(*bench) (contender, map[string]contender, error) {
	return wholeJob("mnist-99", *mnist)
}

// trainToNinetyNine runs a fixed recipe, and fails unless it reaches 99%.
func trainToNinetyNine(ctx context.Context, args []string) error {
	data, err := dataset.Open(ctx, args[0], dataset.Options{})
	if err != nil {
		return err
	}
	layers, err := builder.Parse("paper")
	if err != nil {
		return err
	}
	m, err := builder.Build(layers, builder.Options{Shape: data.Train.Shape, Classes: data.Train.Classes})
	if err == nil {
		err = train.Fit(ctx, m, data.Train,
			train.Options{Steps: 1200, Batch: 100, Rate: 0.003, Smoothing: 0.1, Threads: *threads})
	}
	if err != nil {
		return err
	}
	e, err := train.Evaluate(ctx, m, data.Test, builder.RunOptions{Threads: *threads})
	if err == nil && e.Error > 0.01 {
		err = fmt.Errorf("the error is %v", e.Error)
	}
	return err
}

func loading(*bench) (contender, map[string]contender, error) {
	if *cifar == "" {
		return nil, nil, errors.New("give -cifar")
	}
	return wholeJob("load", *cifar)
}

// load decodes every file: an empty cache has nothing from an earlier turn.
func load(ctx context.Context, args []string) error {
	_, closeData, err := openCold(ctx, args[0], dataset.Options{})
	return errors.Join(err, closeData())
}

func openCold(ctx context.Context, path string, opts dataset.Options) (data *dataset.Data, closeData func() error,
	err error) {
	opts.CacheDir, err = os.MkdirTemp("", "bench")
	if err == nil {
		data, err = dataset.Open(ctx, path, opts)
	}
	return data, func() error { return os.RemoveAll(opts.CacheDir) }, err
}

func pretraining(b *bench) (contender, map[string]contender, error) {
	photographs := filepath.Join(b.dir, "photographs")
	if _, err := b.peer.prepare("infer", "resnet18", noise(1, 3, 224)(b), 1); err != nil {
		return nil, nil, err
	}
	if err := exec.Command(*python, script("jobs.py"), "photographs", "1", *cifar, photographs).Run(); err != nil {
		return nil, nil, fmt.Errorf("making photographs from -cifar: %w", err)
	}
	return wholeJob("pretrain", b.peer.model(), photographs, filepath.Join(b.dir, "out"))
}

func pretrain(ctx context.Context, args []string) error {
	m, err := export.ReadFile(args[0])
	if err != nil {
		return err
	}
	data, closeData, err := openCold(ctx, args[1], dataset.Options{Shape: m.Input.Shape, PoolOnly: true})
	if err == nil {
		_, err = wta.Pretrain(ctx, m, data.Pool(), wta.Options{Steps: 32, Threads: *threads})
	}
	if err == nil {
		err = export.WriteFile(args[2], m, export.Options{})
	}
	return errors.Join(err, closeData())
}
