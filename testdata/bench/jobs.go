package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// meterVariable makes this program run its arguments and report what they cost. A
// child's peak memory starts at its parent's, so a job needs a parent that is small.
const meterVariable = "BENCH_METER"

type metered struct {
	Wall, CPU, Megabytes float64
	Output               []byte
}

func meter(args []string) error {
	cmd, start := exec.Command(args[0], args[1:]...), time.Now()
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return err
	}
	state := cmd.ProcessState
	return json.NewEncoder(os.Stdout).Encode(metered{time.Since(start).Seconds(),
		(state.UserTime() + state.SystemTime()).Seconds(), float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024,
		output})
}

// cold runs a program in an empty folder, which is also its cache.
func (b *bench) cold(args ...string) (m metered, err error) {
	self, err := os.Executable()
	if err != nil {
		return m, err
	}
	cmd := exec.Command(self, args...)
	if cmd.Dir, err = os.MkdirTemp(b.dir, "job"); err != nil {
		return m, err
	}
	defer os.RemoveAll(cmd.Dir)
	var messages strings.Builder
	cmd.Stderr = &messages
	cmd.Env = append(os.Environ(), meterVariable+"=1", "WTAONNX_CACHE="+cmd.Dir, fmt.Sprint("GOMAXPROCS=", *threads))
	output, err := cmd.Output()
	if err != nil {
		return m, fmt.Errorf("%v: %w: %s", args, err, &messages)
	}
	return m, json.Unmarshal(output, &m)
}

// command times wtaonnx from the start of its process. Check, if not nil, judges what it printed.
func (b *bench) command(check func(output []byte) error, args ...string) (contender, error) {
	program := filepath.Join(b.dir, "wtaonnx")
	build := exec.Command("go", "build", "-o", program, script("../../cmd/wtaonnx"))
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building wtaonnx: %w: %s", err, output)
	}
	return func() (measure, error) {
		m, err := b.cold(append([]string{program, "--quiet", "--json"}, args...)...)
		if err == nil && check != nil {
			err = check(m.Output)
		}
		if *cpuTime {
			return measure{m.CPU, m.Megabytes}, err
		}
		return measure{m.Wall, m.Megabytes}, err
	}, nil
}

// job times the same work in jobs.py, which leaves out Python's start and its imports.
func (b *bench) job(args ...string) map[string]contender {
	return map[string]contender{"Python": func() (measure, error) {
		m, err := b.cold(append(pythonCommand("jobs.py"), args...)...)
		result := measure{Megabytes: m.Megabytes}
		if err == nil {
			err = json.Unmarshal(m.Output, &result.Seconds)
		}
		return result, err
	}}
}

// trainCommand runs a fixed recipe on MNIST, and fails unless it comes near 99%.
func trainCommand(arch string) setup {
	const steps, mostWrong = "1200", 0.012
	return func(b *bench) (contender, map[string]contender, error) {
		ours, err := b.command(func(output []byte) error {
			var result struct {
				Error float64 `json:"test_error"`
			}
			result.Error = 1
			if err := json.Unmarshal(output, &result); err != nil || result.Error > mostWrong {
				return errors.Join(err, fmt.Errorf("the error is %v", result.Error))
			}
			return nil
		}, "train", "--data", *mnist, "--arch", arch, "--rule", "none", "--steps", steps, "--batch", "100",
			"--optimizer", "adamw", "--rate", "0.003", "--smoothing", "0.1", "--weight-decay", "0", "--augment", "none",
			"--validation", "0", "--self-training", "0")
		return ours, b.job("train", *mnist, arch, steps, fmt.Sprint(mostWrong)), err
	}
}

// predictCommand classifies the first n of the small JPEG files with the compact network.
func predictCommand(n int) setup {
	return func(b *bench) (contender, map[string]contender, error) {
		folder, err := b.pictures("copies", n, compact, 32)
		if err != nil {
			return nil, nil, err
		}
		ours, err := b.command(nil, "predict", b.peer.model(), folder)
		return ours, b.job("predict", b.peer.model(), folder), err
	}
}

// pretrainCommand learns ResNet-18's first layer from photographs.
func pretrainCommand(b *bench) (contender, map[string]contender, error) {
	folder, err := b.pictures("photographs", 800, "resnet18", 224)
	if err != nil {
		return nil, nil, err
	}
	ours, err := b.command(nil, "pretrain", b.peer.model(), "out.onnx", "--data", folder, "--bare",
		"--pretrain-steps", "32")
	return ours, b.job("pretrain", folder), err
}

// pictures has jobs.py make a folder of n files from -cifar, and the peer save a network for them.
func (b *bench) pictures(kind string, n int, network string, side int) (folder string, err error) {
	if *cifar == "" {
		return "", errors.New("give -cifar")
	}
	folder = filepath.Join(b.dir, fmt.Sprint(kind, n))
	if _, err = b.job(kind, *cifar, folder, strconv.Itoa(n))["Python"](); err == nil {
		_, err = b.peer.prepare("infer", network, noise(1, 3, side)(b), 1)
	}
	return folder, err
}
