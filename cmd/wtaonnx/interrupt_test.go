//go:build unix

package main

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const briefRun = "wtaonnx train --data digits --labels 100 --arch conv8k5,maxpool2,bn,relu,conv16k3,bn,relu " +
	"--layers all --augment shift=0.1,rotate=10 " +
	"--steps 600 --batch 8 --self-training 8 --validation 0.2 --threads 1 --checkpoint-every 5ms"

func withDigits(t *testing.T) string {
	dir := t.TempDir()
	writeDigits(filepath.Join(dir, "digits"), 300)
	return dir
}

// startUntil starts a command, and returns once it has written a file.
func startUntil(t *testing.T, cmd *exec.Cmd, file string) (log *bytes.Buffer) {
	log = new(bytes.Buffer)
	cmd.Stderr = log
	must(0, cmd.Start())
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(time.Millisecond) {
		if _, err := os.Stat(filepath.Join(cmd.Dir, file)); err == nil {
			return log
		}
	}
	t.Fatalf("%s did not appear", file)
	return nil
}

func TestKilledRunsResumeToTheSameBytes(t *testing.T) {
	dir, start := withDigits(t), time.Now()
	succeed(t, dir, briefRun+" --run whole")
	whole, random := time.Since(start), rand.New(rand.NewPCG(1, 1))
	for range 20 {
		cmd := command(t, dir, briefRun+" --run killed --resume")
		must(0, cmd.Start())
		time.Sleep(time.Duration(random.Float64() * float64(whole) / 4))
		_ = cmd.Process.Kill() // it may have finished
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() > 0 {
			t.Fatal("the run could not be resumed")
		}
	}
	succeed(t, dir, briefRun+" --run killed --resume")
	sameFiles(t, dir, "whole/best.onnx", "killed/best.onnx")

	cmd := command(t, dir, briefRun+" --run interrupted")
	log := startUntil(t, cmd, "interrupted/checkpoint.zip")
	must(0, cmd.Process.Signal(os.Interrupt))
	if cmd.Wait() == nil || !strings.Contains(log.String(), "Next: wtaonnx train --resume --run interrupted") {
		t.Fatalf("after Ctrl-C:\n%s", log)
	}
	succeed(t, dir, "wtaonnx train --resume --run interrupted")
	sameFiles(t, dir, "whole/best.onnx", "interrupted/best.onnx")
}

func TestFailedWritesLoseNothing(t *testing.T) {
	dir := withDigits(t)
	limited := func(line string) {
		cmd := command(t, dir, "sh -c")
		cmd.Args = append(cmd.Args, "ulimit -f 8; trap '' XFSZ; exec "+line)
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), "file too large") {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	cmd := command(t, dir, briefRun+" --run run")
	startUntil(t, cmd, "run/checkpoint.zip")
	must(0, cmd.Process.Kill())
	_ = cmd.Wait()
	must(0, os.CopyFS(filepath.Join(dir, "before"), os.DirFS(filepath.Join(dir, "run"))))
	limited("wtaonnx train --resume --run run")
	sameFiles(t, dir, "run/checkpoint.zip", "before/checkpoint.zip")
	succeed(t, dir, "wtaonnx train --resume --run run")
	succeed(t, dir, "wtaonnx export model.onnx --run run")
	limited("wtaonnx export model.onnx --run run --probabilities")
	sameFiles(t, dir, "model.onnx", "run/best.onnx")
}
