package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func TestPretrainOtherPeoplesModels(t *testing.T) {
	dir, shared := t.TempDir(), testenv.Shared(t, "onnx")
	writeDigits(filepath.Join(dir, "digits"), 30)
	refusals := map[string]string{"cntk_mnist_convinteger.onnx": "quantised", "torch0.2_superres_ir1.onnx": "opset"}
	var written []string
	for _, in := range append(must(filepath.Glob(shared+"/*.onnx")), must(filepath.Glob(shared+"/*/*.onnx"))...) {
		out, original := filepath.Join(dir, filepath.Base(in)), must(os.ReadFile(in))
		log, err := command(t, dir, "wtaonnx pretrain --data digits "+in+" "+out).CombinedOutput()
		if reason := refusals[filepath.Base(in)]; reason != "" {
			if _, statErr := os.Stat(out); err == nil || statErr == nil || !strings.Contains(string(log), reason) {
				t.Errorf("%s is not refused for its reason:\n%s", in, log)
			}
			continue
		}
		if err != nil || !bytes.Equal(original, must(os.ReadFile(in))) {
			t.Fatalf("%s failed or changed:\n%s", in, log)
		}
		before, after, changed := must(export.ReadFile(in)).Layers(), must(export.ReadFile(out)).Layers(), 0
		for i := range before {
			if !slices.Equal(before[i].Weight.Floats, after[i].Weight.Floats) {
				changed++
			}
		}
		if written = append(written, out); changed != 1 {
			t.Errorf("%d layers of %s changed", changed, in)
		}
	}
	if got := strings.Count(string(testenv.Python(t, "onnx_loads.py", written...)), "finite"); got != 12 {
		t.Errorf("ONNX Runtime runs %d of the models, want 12", got)
	}
}

func TestKeepPredictionsOfTheZooModel(t *testing.T) {
	dir, mnist := t.TempDir(), testenv.Shared(t, "data", "mnist")
	must(0, os.Mkdir(filepath.Join(dir, "unlabelled"), 0o755))
	const images = "train-images-idx3-ubyte.gz"
	must(0, os.WriteFile(filepath.Join(dir, "unlabelled", images), must(os.ReadFile(filepath.Join(mnist, images))), 0o644))
	succeed(t, dir, "wtaonnx pretrain --data unlabelled --keep-predictions "+testenv.Shared(t, "onnx", "cntk_mnist-8.onnx")+" out.onnx")
	var result struct {
		Error   float64 `json:"test_error"`
		Samples int     `json:"test_samples"`
	}
	must(0, json.Unmarshal(succeed(t, dir, "wtaonnx eval out.onnx --json --data "+mnist), &result))
	if t.Log(result); result.Error > 0.02 || result.Samples != 10_000 {
		t.Errorf("got %+v", result)
	}
}

func TestOtherPeoplesModelsOnOtherPeoplesFolders(t *testing.T) {
	dir, shared := t.TempDir(), testenv.Shared(t, "onnx")
	writeDigits(filepath.Join(dir, "padded"), 100)
	for digit, word := range strings.Fields("zero one two three four five six seven eight nine") {
		class := filepath.Join(dir, "padded", strconv.Itoa(digit))
		must(0, os.CopyFS(filepath.Join(dir, "words", word), os.DirFS(class)))
		must(0, os.Rename(class, filepath.Join(dir, "padded", "0"+strconv.Itoa(digit))))
	}
	must(0, os.WriteFile(filepath.Join(dir, "padded", "00", "cut.png"), []byte("\x89PNG"), 0o644))
	must(0, os.CopyFS(dir, os.DirFS(shared+"/torch2.7_external")))
	for _, step := range [][2]string{
		{"eval " + shared + "/torch2.0_mnist.onnx --data padded", `divided by.*fits(.|\n)*error \d\.`},
		{"predict mnist.onnx padded/00", `skipped 1 damaged image.*cut.png(.|\n)*png +0 `},
		{"predict mnist.onnx padded/00/cut.png padded/01", `cannot read .*cut.png`},
		{"pretrain " + shared + "/torch2.0_mnist.onnx out.onnx --data words", `assumed`},
		{"inspect out.onnx", `pixels is not stated`},
		{"pretrain mnist.onnx mnist.onnx.data --data words", `holds the original's weights`},
		{"pretrain " + shared + "/paddle_ppocr_cls.onnx free.onnx --data words", `Wrote`},
		{"predict free.onnx words/one --size 48", `png +\d `},
	} {
		if out, _ := command(t, dir, "wtaonnx "+step[0]).CombinedOutput(); !regexp.MustCompile(step[1]).Match(out) {
			t.Errorf("%s:\n%s", step[0], out)
		}
	}
}
