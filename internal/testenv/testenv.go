// Package testenv finds what tests need from outside the repository.
//
// A test whose need is missing skips, except where WTAONNX_NO_SKIP is set, as
// it is in CI: there it fails.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Require returns the value of an environment variable that the test needs.
func Require(t testing.TB, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" && os.Getenv("WTAONNX_NO_SKIP") != "" {
		t.Fatalf("%s is not set", variable)
	}
	if value == "" {
		t.Skipf("%s is not set", variable)
	}
	return value
}

// Shared returns a path in the folder of third-party data sets and models.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	return filepath.Join(Require(t, "WTAONNX_SHARED"), filepath.Join(elem...))
}

// Testdata returns a path in the repository's testdata folder.
func Testdata(elem ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "testdata", filepath.Join(elem...))
}

// Python runs a script from testdata/python and returns its standard output.
func Python(t testing.TB, script string, args ...string) []byte {
	t.Helper()
	return Run(t, Require(t, "WTAONNX_PYTHON"), append([]string{Testdata("python", script)}, args...)...)
}

// Run runs a program, which may lie beside the tests' Python, and returns its standard output.
func Run(t testing.TB, program string, args ...string) []byte {
	t.Helper()
	if beside, err := exec.LookPath(filepath.Join(filepath.Dir(Require(t, "WTAONNX_PYTHON")), program)); err == nil {
		program = beside
	}
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return out
}
