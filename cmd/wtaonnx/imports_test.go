package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

const module = "github.com/wtaonnx/wtaonnx/"

// layers runs from the top down. A package imports only from its own layer or below.
var layers = []string{"cmd", "wta/experiment", "wta/recipe", "wta/internal", "wta/embedding", "wta", "export",
	"builder/train", "builder", "builder/internal/engine",
	"builder/internal/op", "builder/dataset", "builder/cluster", "builder/graph", "internal"}

func layerOf(path string) int {
	for name := strings.TrimPrefix(path, module); ; name = name[:max(strings.LastIndex(name, "/"), 0)] {
		if layer := slices.Index(layers, name); layer >= 0 || name == "" {
			return layer
		}
	}
}

func TestImportsRunOneWay(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir = testenv.Testdata("..")
	for line := range strings.Lines(string(must(list.Output()))) {
		paths := strings.Fields(line)
		own := strings.TrimPrefix(paths[0], module)
		for _, path := range paths[1:] {
			switch {
			case layerOf(own) < 0:
				t.Fatalf("%s is in no layer", own)
			case strings.HasPrefix(path, module) &&
				(layerOf(path) < layerOf(own) || own == "wta" && path == module+"export"),
				strings.HasPrefix(path, "gorgonia.org/gorgonia") && own != "builder/internal/engine" &&
					own != "builder/train",
				strings.Contains(path, ".") && own == "builder/graph":
				t.Errorf("%s imports %s", own, path)
			}
		}
	}
}

func TestClassifyingLinksNoReader(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", module+"builder", module+"export")
	if deps := string(must(list.Output())); strings.Contains(deps, "builder/dataset") ||
		!strings.Contains(deps, "internal/pixels") {
		t.Errorf("builder and export import:\n%s", deps)
	}
}

func TestReleasesLinkNoC(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-tags", "nodynamic", ".")
	list.Env = append(list.Environ(), "CGO_ENABLED=0")
	if deps := string(must(list.Output())); strings.Contains(deps, "purego") || !strings.Contains(deps, "heic") {
		t.Errorf("the command imports:\n%s", deps)
	}
}

// TestOtherSystemsTypeCheck takes the files that are neither for Linux nor for x86-64, far sooner than a compiler.
func TestOtherSystemsTypeCheck(t *testing.T) {
	config := &packages.Config{Context: t.Context(), Mode: packages.LoadAllSyntax, BuildFlags: []string{"-tags=nodynamic"},
		Env: append(os.Environ(), "GOOS=windows", "GOARCH=arm64", "CGO_ENABLED=0")}
	if loaded := must(packages.Load(config, ".")); len(loaded) != 1 || packages.PrintErrors(loaded) > 0 {
		t.Error("the command does not build for Windows on arm64")
	}
}
