package main

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

// TestMain puts this binary on the PATH as wtaonnx.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"wtaonnx": main}) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// writeDigits makes class folders of the embedded sample's first images.
func writeDigits(dir string, count int) {
	set, pixels := must(dataset.OpenFS(context.Background(), sample(), dataset.Options{})).Test, make([]float32, 28*28)
	for i := range count {
		must(0, set.Read(i, pixels))
		picture := image.NewGray(image.Rect(0, 0, 28, 28))
		for p, v := range pixels {
			picture.Pix[p] = uint8(255*v + 0.5)
		}
		var file bytes.Buffer
		must(0, png.Encode(&file, picture))
		class := filepath.Join(dir, set.Classes[set.Label(i)])
		must(0, os.MkdirAll(class, 0o755))
		must(0, os.WriteFile(filepath.Join(class, fmt.Sprint(i, ".png")), file.Bytes(), 0o644))
	}
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: testenv.Testdata("script"), RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			writeDigits(filepath.Join(env.WorkDir, "digits"), 300)
			env.Setenv("WTAONNX_CACHE", filepath.Join(env.WorkDir, "cache"))
			env.Setenv("STORED", testenv.Testdata("stored"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// status N ARGUMENT... runs wtaonnx, and expects that exit status.
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				if err := ts.Exec("wtaonnx", args[1:]...); fmt.Sprint(err) != "exit status "+args[0] {
					ts.Fatalf("got %v, want the status %s", err, args[0])
				}
			},
			"copydir": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.CopyFS(ts.MkAbs(args[1]), os.DirFS(args[0])))
			},
		}})
}

// command prepares a line of words to run in dir.
func command(t *testing.T, dir, line string) *exec.Cmd {
	words := strings.Fields(line)
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "WTAONNX_CACHE="+filepath.Join(dir, "cache"))
	return cmd
}

func succeed(t *testing.T, dir, line string) []byte {
	t.Helper()
	var log bytes.Buffer
	cmd := command(t, dir, line)
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, &log)
	}
	return out
}

func sameFiles(t *testing.T, dir, a, b string) {
	t.Helper()
	if !bytes.Equal(must(os.ReadFile(filepath.Join(dir, a))), must(os.ReadFile(filepath.Join(dir, b)))) {
		t.Errorf("%s and %s differ", a, b)
	}
}
