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

	"github.com/wtaonnx/wtaonnx/builder"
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
		log, err := command(t, dir, "wtaonnx pretrain --bare --data digits "+in+" "+out).CombinedOutput()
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
	must(0, os.WriteFile(filepath.Join(dir, "unlabelled", images), must(os.ReadFile(filepath.Join(mnist, images))),
		0o644))
	succeed(t, dir, "wtaonnx pretrain --data unlabelled "+testenv.Shared(t, "onnx", "cntk_mnist-8.onnx")+" out.onnx")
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
		{"predict mnist.onnx padded/00", `png +0 (.|\n)*cut.png +cannot be read`},
		{"predict mnist.onnx padded/00/cut.png padded/01", `cut.png +cannot be read`},
		{"pretrain " + shared + "/torch2.0_mnist.onnx out.onnx --data words --bare", `divided by.*fits.*"zero" "one"`},
		{"inspect out.onnx", `divided by`},
		{"pretrain mnist.onnx mnist.onnx.data --force --data words", `holds the original's weights`},
		{"pretrain " + shared + "/paddle_ppocr_cls.onnx free.onnx --bare --data words", `Wrote`},
		{"predict free.onnx words/one --size 48", `png +\d `},
	} {
		if out, _ := command(t, dir, "wtaonnx "+step[0]).CombinedOutput(); !regexp.MustCompile(step[1]).Match(out) {
			t.Errorf("%s:\n%s", step[0], out)
		}
	}
}

// TestSmallInputs runs each folder of inputs as its notes say.
func TestSmallInputs(t *testing.T) {
	const right, trainOnce = `error 0% `, "train --steps 1 --rule none --json --data "
	for name, step := range map[string][2]string{
		"csv_id_before_image_id":       {"eval m.onnx --data data", right},
		"onnx_labels_txt_beside_model": {"eval export/model.onnx --data data", right},
		"onnx_imagefolder_order":       {"eval m.onnx --data data", right},
		"onnx_binary_sigmoid":          {"eval m.onnx --data data", right},
		"onnx_ultralytics_centre_crop": {"eval m.onnx --data data", right},
		"split_inside_class":           {trainOnce + "data", `"train":18,"validation":0,"test":12`},
		"shard_pattern":                {trainOnce + "d/*/*.tar", `"train":12,"validation":0,"test":12`},
		"cvat_no_label_folder":         {trainOnce + "data", ` 3 classes`},
		"predict_folder_with_heic":     {"predict m.onnx new", `(?m)(^new.*%\n){3}`},
		"tiff_multispectral":           {trainOnce + "data", ` 6×16×16`},
		"tiff_band_pages":              {trainOnce + "data", ` 3×16×16`},
		"tiff_rgb_nir_as_alpha":        {trainOnce + "data", ` 4×16×16`},
		// The probabilities are ONNX Runtime's.
		"embedding_first":       {"predict m.onnx p.png --json", `"class":"0","probability":0\.9545`},
		"softmax_class_weights": {"predict m.onnx p.png --json", `"class":"0","probability":0\.641`},
		"resize_nearest_scale":  {"predict m.onnx p.png --json", `"class":"3","probability":0\.7426`},
	} {
		dir := t.TempDir()
		must(0, os.CopyFS(dir, os.DirFS(testenv.Shared(t, "inputs", name))))
		if out, _ := command(t, dir, "wtaonnx "+step[0]).CombinedOutput(); !regexp.MustCompile(step[1]).Match(out) {
			t.Errorf("%s:\n%s", name, out)
		}
	}
}

func TestPretrainLeavesAnUntrainedNetworkAlone(t *testing.T) {
	dir := t.TempDir()
	writeDigits(filepath.Join(dir, "digits"), 100)
	before := must(builder.Build(must(builder.Parse("paper")),
		builder.Options{Shape: []int{1, 28, 28}, Classes: strings.Split("0123456789", "")}))
	must(0, export.WriteFile(filepath.Join(dir, "in.onnx"), before, export.Options{}))
	succeed(t, dir, "wtaonnx pretrain in.onnx out.onnx --data digits")
	after := must(export.ReadFile(filepath.Join(dir, "out.onnx")))
	if !slices.Equal(before.Head().Weight.Floats, after.Head().Weight.Floats) {
		t.Error("its head changed")
	}
}
