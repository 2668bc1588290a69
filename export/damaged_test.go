package export

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// field encodes a length-delimited field.
func field(number byte, body []byte) []byte {
	return append(binary.AppendUvarint([]byte{number<<3 | 2}, uint64(len(body))), body...)
}

func spoiled(spoil func(g *onnxpb.GraphProto)) []byte {
	file := fileOf(smallNetwork())
	spoil(file.Graph)
	return must(file.Marshal())
}

// wantRefused also holds the reader to a budget of memory, which bounds its time.
func wantRefused(t *testing.T, path, phrase string) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := ReadFile(path)
	runtime.ReadMemStats(&after)
	wantError(t, err, path, phrase)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 100<<20 {
		t.Errorf("%s: refusing it took %d MB", phrase, allocated>>20)
	}
}

func TestDamagedFiles(t *testing.T) {
	var nested []byte
	for range 1000 {
		nested = field(1, field(5, field(6, nested)))
	}
	repeated := newChain(1)
	for w := repeated.tensor(graph.Parameter, 0, 1, 1<<18); len(repeated.Nodes) < 5000; {
		repeated.add("Add", nil, repeated.derived("Identity", nil, w))
	}
	newer := fileOf(smallNetwork())
	newer.MetadataProps =
		append(newer.MetadataProps, &onnxpb.StringStringEntryProto{Key: new(formatKey), Value: new("2")})

	for phrase, data := range map[string][]byte{
		"empty":             nil,
		"git lfs pull":      []byte("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 26454\n"),
		"web page":          []byte("\n\n<!DOCTYPE html>\n<html>"),
		"zip archive":       []byte("PK\x03\x04\x00\x00\x08\x08"),
		"not an ONNX model": []byte("hello, world"),
		"levels deep":       field(7, nested),
		"parts":             field(7, field(1, bytes.Repeat(field(5, nil), 3e6))),
		"fields":            field(7, field(1, bytes.Repeat(field(1, nil), 5e6))),
		"integer lists":     field(7, field(5, field(7, make([]byte, 20<<20)))),
		"32-bit":            field(7, field(5, field(5, make([]byte, 81<<20)))),
		"repeats more than": must(verbatim(repeated, []int{1}, nil).Marshal()),
		"upgrade":           must(newer.Marshal()),
		"cycle":             spoiled(func(g *onnxpb.GraphProto) { g.Node[1].Input[0] = "logits" }),
		`reads "nowhere"`:   spoiled(func(g *onnxpb.GraphProto) { g.Node[1].Input[0] = "nowhere" }),
		"already computed":  spoiled(func(g *onnxpb.GraphProto) { g.Node[1].Output = g.Node[0].Output }),
		"no output":         spoiled(func(g *onnxpb.GraphProto) { g.Output = nil }),
		"but it holds 3":    spoiled(func(g *onnxpb.GraphProto) { g.Initializer[0].Dims = []int64{1 << 30} }),
		"negative":          spoiled(func(g *onnxpb.GraphProto) { g.Initializer[0].Dims = []int64{-1, -3} }),
		"has more than":     spoiled(func(g *onnxpb.GraphProto) { g.Initializer[0].Dims = []int64{1 << 32, 1 << 32} }),
	} {
		wantRefused(t, save(t, data), phrase)
	}
	wantRefused(t, t.TempDir(), "not a file")
}

func TestEveryTruncationBeforeTheMetadataIsRefused(t *testing.T) {
	data := must(verbatim(newChain(1, 4, 4).conv(2, 3, 1, 0).relu(), []int{1, 1, 4, 4}, nil).Marshal())
	for n := 1; n < len(data); n++ {
		_, err := Unmarshal(data[:n])
		wantError(t, err, "truncated")
	}
}

func TestLargeFilesAreRefusedUnread(t *testing.T) {
	for phrase, size := range map[string]int64{"at most": 3 << 30, "damaged": 3 << 29} {
		path := save(t, nil)
		must(0, os.Truncate(path, size))
		wantRefused(t, path, phrase)
	}
}

func TestBadSideFiles(t *testing.T) {
	outside := save(t, make([]byte, 12))
	for phrase, entries := range map[string][]string{
		"is missing":           {"location", "gone.bin"},
		"outside the model":    {"location", "../" + filepath.Base(filepath.Dir(outside)) + "/model.onnx"},
		"is outside":           {"location", outside},
		"inside the model's":   {"location", "link"},
		"not a file":           {"location", "."},
		"truncated":            {"location", "side.bin", "offset", "4"},
		"needs 12 bytes":       {"location", "side.bin", "length", strconv.Itoa(1 << 30)},
		"length in the side f": {"location", "side.bin", "offset", "-4"},
	} {
		data := spoiled(func(g *onnxpb.GraphProto) { externalise(g.Initializer[0], entries...) })
		path := save(t, data)
		must(0, os.WriteFile(filepath.Join(filepath.Dir(path), "side.bin"), make([]byte, 12), 0o644))
		must(0, os.Symlink(outside, filepath.Join(filepath.Dir(path), "link")))
		wantRefused(t, path, phrase)
		_, err := Unmarshal(data)
		wantError(t, err, "ReadFile")
	}

	path := save(t, spoiled(func(g *onnxpb.GraphProto) {
		for i := range 1000 {
			w := &onnxpb.TensorProto{Name: new(strconv.Itoa(i)), DataType: new(int32(onnxpb.TensorProto_FLOAT)),
				Dims: []int64{1 << 18}}
			externalise(w, "location", "side.bin")
			g.Initializer = append(g.Initializer, w)
		}
	}))
	must(0, os.WriteFile(filepath.Join(filepath.Dir(path), "side.bin"), make([]byte, 1<<20), 0o644))
	wantRefused(t, path, "side files that hold")
}

// FuzzUnmarshal wants no panic, and that what was read can be written and read again.
func FuzzUnmarshal(f *testing.F) {
	tiny := newChain(1, 2, 2).conv(2, 1, 1, 0).competitive().relu().flatten().dense(2).Model
	tiny.Classes = []string{"a", "b"}
	f.Add(must(Marshal(tiny, Options{Probabilities: true})))
	f.Add(must(Marshal(tiny, Options{Checkpoint: true})))
	c := newChain(1, 2, 2)
	w := c.tensor(graph.Parameter, -1, 1, 1, 1, 1, 1)
	c.add("Reshape", nil, c.ints(-1, 2, 2, 1)).add("Transpose", graph.Attrs{"perm": []int{0, 3, 1, 2}})
	c.add("Conv", nil, w).add("Conv", nil, w).add("Conv", nil, c.derived("Identity", nil, w)).norm().flatten()
	w = c.derived("Reshape", nil, c.tensor(graph.Parameter, -1, 1, 8), c.ints(2, -1))
	c.shape[0] = 2
	c.add("MatMul", nil, c.derived("Transpose", nil, w)).perChannel("Add", 0, 1).add("Softmax", nil)
	f.Add(must(verbatim(c.add("ZipMap", graph.Attrs{"classlabels_int64s": []int{3, 4}}), []int{0, 4}, nil).Marshal()))

	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Unmarshal(data)
		if err != nil {
			return
		}
		for _, l := range m.Layers() {
			clear(l.Weight.Floats)
		}
		for _, opts := range []Options{{}, {Checkpoint: true}} {
			written, err := Marshal(m, opts)
			if err != nil || m.Source == nil && !opts.Checkpoint {
				continue
			}
			if _, err := Unmarshal(written); err != nil {
				t.Fatalf("written with %+v, it cannot be read: %v", opts, err)
			}
		}
	})
}
