//go:build mpi && linux

package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func sameWeights(t *testing.T, dir, a, b string) {
	t.Helper()
	got := must(export.ReadFile(filepath.Join(dir, b)))
	for name, want := range must(export.ReadFile(filepath.Join(dir, a))).Tensors {
		if err := testenv.Close(got.Tensors[name].Floats, want.Floats, 1e-4); err != nil {
			t.Errorf("%s, %s: %v", b, name, err)
		}
	}
}

func TestMPIRanksAgreeWithOne(t *testing.T) {
	t.Setenv("WTAONNX_KERNELS", "go") // which round alike on every processor
	dir := withDigits(t)
	succeed(t, dir, briefRun+" --steps 10 --run one")
	if out := succeed(t, dir, "mpiexec -n 2 "+briefRun+" --steps 10 --run two --json"); bytes.Count(out,
		[]byte("test_error")) != 1 {
		t.Errorf("two ranks printed %s", out)
	}
	sameWeights(t, dir, "one/last.onnx", "two/last.onnx")
	const pretrain = "wtaonnx pretrain --data digits --threads 1 --keep-predictions --steps 5 one/last.onnx "
	succeed(t, dir, pretrain+"one.onnx")
	succeed(t, dir, "mpiexec -n 2 "+pretrain+"two.onnx")
	sameWeights(t, dir, "one.onnx", "two.onnx")
}

// secondRank finds the process of rank 1 among those that work in dir.
func secondRank(t *testing.T, dir string) int {
	for _, process := range must(filepath.Glob("/proc/[0-9]*")) {
		variables, _ := os.ReadFile(process + "/environ") // it may have ended
		if cwd, _ := os.Readlink(process + "/cwd"); cwd == dir && bytes.Contains(variables, []byte("_RANK=1\x00")) {
			return must(strconv.Atoi(filepath.Base(process)))
		}
	}
	t.Fatal("rank 1 is not running")
	return 0
}

func TestMPIJobEndsWithAKilledRankAndResumes(t *testing.T) {
	dir, job := withDigits(t), "mpiexec -n 2 "+strings.Replace(briefRun, "--steps 600", "--steps 1500", 1)
	succeed(t, dir, job+" --run whole")
	cmd := command(t, dir, job+" --run killed")
	startUntil(t, cmd, "killed/checkpoint.zip")
	must(0, syscall.Kill(secondRank(t, dir), syscall.SIGKILL))
	if cmd.Wait() == nil {
		t.Fatal("the job ended without an error")
	}
	succeed(t, dir, "mpiexec -n 2 wtaonnx train --resume --run killed")
	sameFiles(t, dir, "whole/best.onnx", "killed/best.onnx")
}
