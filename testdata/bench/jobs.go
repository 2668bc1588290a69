package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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

// program builds wtaonnx.
func (b *bench) program() (string, error) {
	return b.made("wtaonnx", func(path string) error {
		return quietly("go", "build", "-o", path, script("../../cmd/wtaonnx"))
	})
}

// command times wtaonnx from the start of its process. Check, if not nil, judges what it printed.
func (b *bench) command(check func(output []byte) error, args ...string) contender {
	return func() (measure, error) {
		program, err := b.program()
		if err != nil {
			return measure{}, err
		}
		m, err := b.cold(append([]string{program, "--quiet", "--json"}, args...)...)
		if err == nil && check != nil {
			err = check(m.Output)
		}
		if *cpuTime {
			m.Wall = m.CPU
		}
		return measure{Seconds: m.Wall, Megabytes: m.Megabytes}, err
	}
}

// job times the same work in jobs.py, which leaves out Python's start and its imports.
// Mixed adds a form under bfloat16, where the processor has it.
func (b *bench) job(mixed bool, args ...string) map[string]contender {
	in := func(precision string) contender {
		return func() (measure, error) {
			m, err := b.cold(append(append(pythonCommand("jobs.py"), precision), args...)...)
			result := measure{Megabytes: m.Megabytes}
			if err == nil {
				err = json.Unmarshal(m.Output, &result.Seconds)
			}
			return result, err
		}
	}
	forms := map[string]contender{"Python": in("float32")}
	if mixed && b.peer.bfloat16 {
		forms["Python bfloat16"] = in("bfloat16")
	}
	return forms
}

// trainCommand runs a fixed recipe on MNIST, and fails unless it gets 98.5% right.
func trainCommand(arch string) setup {
	const steps, mostWrong = "700", 0.015
	return func(b *bench) (contender, map[string]contender, error) {
		ours := b.command(func(output []byte) error {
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
		return ours, b.job(true, "train", *mnist, arch, steps, fmt.Sprint(mostWrong)), nil
	}
}

// defaultCommand runs the default recipe, with fewer steps.
func defaultCommand(b *bench) (contender, map[string]contender, error) {
	const steps = "400"
	folder, err := b.tiles(2000)
	return b.command(nil, "train", "--data", folder, "--labels", "100", "--steps", steps),
		b.job(true, "default", folder, compactForTiles, steps), err
}

// pickCommand picks 100 of n tiles.
func pickCommand(n int) setup {
	return func(b *bench) (contender, map[string]contender, error) {
		folder, err := b.tiles(n)
		folder = filepath.Join(folder, "train")
		return b.command(nil, "pick", "--data", folder, "--ignore-labels"), b.job(true, "pick", folder), err
	}
}

// predictCommand classifies n tiles with the default's export.
func predictCommand(n int) setup {
	return func(b *bench) (contender, map[string]contender, error) {
		model, err := b.defaultExport()
		if err != nil {
			return nil, nil, err
		}
		folder, err := b.tiles(n)
		folder = filepath.Join(folder, "train")
		return b.command(nil, "predict", model, folder), b.job(false, "predict", model, folder), err
	}
}

// embedCommand runs n photographs through ResNet-18.
func embedCommand(n int) setup {
	return func(b *bench) (contender, map[string]contender, error) {
		folder, err := b.photographsForResNet(n)
		return b.command(nil, "embed", b.peer.model(), folder, "--out", "out.npy"),
			b.job(false, "embed", b.peer.model(), folder), err
	}
}

// pretrainCommand learns ResNet-18's first layer from photographs.
func pretrainCommand(b *bench) (contender, map[string]contender, error) {
	folder, err := b.photographsForResNet(200)
	return b.command(nil, "pretrain", b.peer.model(), "out.onnx", "--data", folder, "--bare", "--pretrain-steps", "32"),
		b.job(false, "pretrain", folder), err
}
