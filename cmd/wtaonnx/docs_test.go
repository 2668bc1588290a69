package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func codeBlocks(page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(
		string(must(os.ReadFile(page))), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// abridged cuts the learning in each command short.
var abridged = map[string]string{
	"train": " --steps 2 --pretrain-steps 1 --layers first",
	"compare": " --steps 2 --pretrain-steps 1 --seeds 2 --curve 1 --arch conv4k5,maxpool4 --augment none " +
		"--self-training 0",
	"reproduce": " --steps 2 --pretrain-steps 1 --seeds 2 --curve 1",
}

// TestCommandsInTheDocs runs them page by page, on a few digits that stand in for all data.
func TestCommandsInTheDocs(t *testing.T) {
	root, data := testenv.Testdata(".."), t.TempDir()
	writeDigits(filepath.Join(data, "digits"), 150)
	succeed(t, data, "wtaonnx train --data digits --arch paper --augment none --steps 1 --rule none --run run")
	for _, page := range append(must(filepath.Glob(root+"/docs/*.md")), root+"/README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for _, name := range []string{"photos", "more", "new", "mnist", "cifar10"} {
				must(0, os.CopyFS(filepath.Join(dir, name), os.DirFS(filepath.Join(data, "digits"))))
			}
			writeUnsorted(t, filepath.Join(dir, "unsorted"), 150)
			must(0, os.Link(filepath.Join(data, "run", "best.onnx"), filepath.Join(dir, "theirs.onnx")))
			script := strings.NewReplacer("go run ./cmd/", "", "\\\n", " ", "--labels 1000", "--labels 50", ",1000",
				",50").Replace(strings.Join(codeBlocks(page, "sh"), ""))
			for line := range strings.Lines(script) {
				line, _, _ = strings.Cut(line, "#")
				switch words := strings.Fields(line); {
				case len(words) < 2 || words[0] != "wtaonnx" || words[1] == "completion":
				case words[1] == "label":
					cmd, url := serve(t, dir, line)
					status(t, "POST", url+"actions/finish", "{}", nil)
					must(0, cmd.Wait())
					succeed(t, dir, "wtaonnx pick --count 30 "+strings.Join(words[2:], " "))
					fillIn(dir)
				default:
					succeed(t, dir, line+abridged[words[1]]+map[bool]string{true: " --steps 2"}[strings.Contains(line,
						"--keep-predictions")])
					if words[1] == "pick" {
						fillIn(dir)
					}
				}
			}
		})
	}
}

func TestProgramsInTheDocs(t *testing.T) {
	for _, program := range codeBlocks(testenv.Testdata("..", "docs", "library.md"), "go") {
		dir := t.TempDir()
		writeDigits(filepath.Join(dir, "photos"), 150)
		writeDigits(filepath.Join(dir, "more"), 400)
		must(0, os.WriteFile(filepath.Join(dir, "main.go"), []byte(program), 0o644))
		build := exec.CommandContext(t.Context(), "go", "build", "-o", filepath.Join(dir, "program.exe"),
			filepath.Join(dir, "main.go"))
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		succeed(t, dir, filepath.Join(dir, "program.exe"))
		if out := succeed(t, dir,
			"wtaonnx eval model.onnx --data more"); !regexp.MustCompile(`error 1?\d[.%]`).Match(out) {
			t.Errorf("it learned little:\n%s", out)
		}
	}
}
