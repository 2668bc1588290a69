package export

import (
	"bytes"
	"os"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

// foreignModels describes other people's files as their exporters' tools show them.
var foreignModels = []struct {
	file         string
	shape        []int
	batch        int
	channelsLast bool
	logitsFrom   string
	classes      int
}{
	{"caffe2_squeezenet_fp16.onnx", []int{3, 224, 224}, 1, false, "GlobalAveragePool", 1000},
	{"cntk_mnist-8.onnx", []int{1, 28, 28}, 1, false, "Add", 10},
	{"keras2onnx_mnist.onnx", []int{1, 28, 28}, 0, true, "Add", 10},
	{"paddle_ppocr_cls.onnx", []int{3, 0, 0}, 0, false, "Add", 2},
	{"tf2onnx1.11_cifar.onnx", []int{3, 32, 32}, 0, true, "Add", 10},
	{"tf2onnx1.14_mobilenetv2.onnx", []int{3, 128, 128}, 0, false, "Add", 5},
	{"tf2onnx1.5_taxinet.onnx", []int{1, 8, 16}, 0, true, "Identity", 2},
	{"torch0.4_cifar.onnx", []int{3, 32, 32}, 1, false, "Gemm", 10},
	{"torch1.7_yolox_nano_focus.onnx", []int{3, 416, 416}, 1, false, "Transpose", 0},
	{"torch2.0_mnist.onnx", []int{1, 28, 28}, 1, false, "BatchNormalization", 10},
	{"torch2.7_external/mnist.onnx", []int{1, 28, 28}, 1, false, "Gemm", 10},
	{"winmltools_mnist_imagescaler.onnx", []int{1, 28, 28}, 0, false, "Gemm", 10},
}

func readShared(t *testing.T, name string) *graph.Model {
	t.Helper()
	m, err := ReadFile(testenv.Shared(t, "onnx", name))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// sampleJob runs a file of the model on one arbitrary sample.
func sampleJob(path string, m *graph.Model, value string) job {
	shape := []int{1}
	for _, size := range m.Input.Shape {
		if size == 0 {
			size = 48
		}
		shape = append(shape, size)
	}
	if m.Input.ChannelsLast {
		shape = slices.Concat(shape[:1], shape[2:], shape[1:2])
	}
	return job{Path: path, Value: value, Shape: shape,
		Input: []float32{0.1, 0.9, 0.4, 0, 0.7, 1, 0.2, 0.3, 0.8, 0.5, 0.6}}
}

func TestForeignModelsAreUnderstood(t *testing.T) {
	for _, want := range foreignModels {
		t.Run(want.file, func(t *testing.T) {
			m := readShared(t, want.file)
			if in := m.Input; !slices.Equal(in.Shape, want.shape) || in.Batch != want.batch ||
				in.ChannelsLast != want.channelsLast || in.Signal {
				t.Errorf("input %+v", in)
			}
			if last := m.Producer(m.Output); !last.Is(want.logitsFrom) {
				t.Errorf("the logits come from %s", last)
			}
			if head := m.Head(); want.classes > 0 && head.Filters() != want.classes {
				t.Errorf("the head is %s, with %d filters", head.Node, head.Filters())
			}
			m.SideFiles = nil // a checkpoint names no path
			wantCheckpointRestores(t, m)

			file := fileOf(m)
			source := must(onnxpb.Decode(m.Source))
			file.MetadataProps = append([]*onnxpb.StringStringEntryProto(nil),
				file.MetadataProps[:len(source.MetadataProps)]...)
			if !reflect.DeepEqual(file, source) {
				t.Error("writing it unchanged changed more than the metadata")
			}
		})
	}
	if got := readShared(t, "winmltools_mnist_imagescaler.onnx").Classes; len(got) != 10 || got[7] != "7" {
		t.Errorf("ZipMap's classes are %q", got)
	}
}

func TestForeignModelsThatAreRefused(t *testing.T) {
	_, err := ReadFile(testenv.Shared(t, "onnx", "cntk_mnist_convinteger.onnx"))
	wantError(t, err, "convinteger.onnx", "quantised", "ConvInteger", "floating-point model")
	_, err = ReadFile(testenv.Shared(t, "onnx", "torch0.2_superres_ir1.onnx"))
	wantError(t, err, "no opset", "Conv", "exported again")
}

func TestNewFiltersTakeEffect(t *testing.T) {
	var jobs []job
	for _, f := range foreignModels {
		path := testenv.Shared(t, "onnx", f.file)
		m := readShared(t, f.file)
		conv := m.Layers()[0]
		if conv.Input(2) == "" {
			conv.Inputs = append(conv.Inputs, m.AddTensor("bias", graph.NewTensor(graph.Parameter, conv.Filters())))
		}
		for i := range conv.Weight.Floats {
			conv.Weight.Floats[i] *= 0.5
		}
		for i, bias := range m.Tensors[conv.Input(2)].Floats {
			m.Tensors[conv.Input(2)].Floats[i] = 0.5*bias + 1
		}
		data := must(Marshal(m, Options{}))
		if !bytes.Equal(must(Marshal(must(Unmarshal(data)), Options{})), data) {
			t.Errorf("%s: a second round trip changed the bytes", f.file)
		}
		if growth := len(data) - len(m.Source); growth > 1000 {
			t.Errorf("%s grew by %d bytes", f.file, growth)
		}
		jobs = append(jobs, sampleJob(path, m, conv.Output()), sampleJob(save(t, data), m, conv.Output()))
	}
	results := runJobs(t, jobs...)
	for i, f := range foreignModels {
		want := results[2*i]
		for j := range want {
			want[j] = 0.5*want[j] + 1
		}
		wantClose(t, f.file, results[2*i+1], want, 2e-3) // one of them is float16
	}
}

// replaceHead gives the model three classes, whose logits differ for any input.
func replaceHead(m *graph.Model) {
	head := m.Head()
	old := head.Filters()
	for _, n := range m.Nodes[slices.Index(m.Nodes, head.Node):] {
		for _, name := range n.Inputs {
			t := m.Tensors[name]
			if t == nil || t.Role == graph.Constant {
				continue
			}
			axis := slices.Index(t.Shape, old)
			if t == head.Weight && head.FiltersLast() {
				axis = 1
			}
			t.Shape[axis] = 3
			if t.Floats = make([]float32, graph.Size(t.Shape)); t != head.Weight {
				copy(t.Floats, []float32{1, 3, 2})
			}
		}
	}
	m.Classes = []string{"ant", "bee", "cow"}
}

func TestReplacedHead(t *testing.T) {
	var jobs []job
	var files []string
	for _, f := range foreignModels {
		if f.classes == 0 {
			continue
		}
		m := readShared(t, f.file)
		replaceHead(m)
		data := must(Marshal(m, Options{}))
		if got := must(Unmarshal(data)).Classes; !slices.Equal(got, m.Classes) {
			t.Errorf("%s has classes %q", f.file, got)
		}
		j := sampleJob(save(t, data), m, m.Output)
		// The checker compares the declared shapes with the true ones, but has dropped ImageScaler.
		j.Check = !m.Nodes[0].Is("ImageScaler")
		jobs, files = append(jobs, j), append(files, f.file)
	}
	for i, logits := range runJobs(t, jobs...) {
		if len(logits) != 3 || slices.Max(logits) != logits[1] || logits[0] == logits[1] {
			t.Errorf("%s gives %v", files[i], logits)
		}
	}
}

func TestSideFilesAreInlinedAndLeftAlone(t *testing.T) {
	folder := t.TempDir()
	file := fileOf(smallNetwork())
	var side []byte
	for _, w := range file.Graph.Initializer {
		data := w.RawData
		externalise(w, "location", `data\weights.bin`, "offset", strconv.Itoa(len(side)))
		side = append(side, data...)
	}
	must(0, os.Mkdir(folder+"/data", 0o755))
	must(0, os.WriteFile(folder+"/data/weights.bin", side, 0o644))
	must(0, os.WriteFile(folder+"/model.onnx", must(file.Marshal()), 0o644))

	must(0, WriteFile(folder+"/out.onnx", must(ReadFile(folder+"/model.onnx")), Options{}))
	if !bytes.Equal(must(os.ReadFile(folder+"/out.onnx")), must(Marshal(smallNetwork(), Options{}))) {
		t.Error("the result is not the model in one file")
	}
	if !bytes.Equal(must(os.ReadFile(folder+"/data/weights.bin")), side) {
		t.Error("the side file changed")
	}
}

func externalise(w *onnxpb.TensorProto, entries ...string) {
	w.RawData, w.DataLocation = nil, new(onnxpb.TensorProto_EXTERNAL)
	for pair := range slices.Chunk(entries, 2) {
		w.ExternalData = append(w.ExternalData, &onnxpb.StringStringEntryProto{Key: &pair[0], Value: &pair[1]})
	}
}
