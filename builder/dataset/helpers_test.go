package dataset

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/fixture"
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "cache")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	os.Setenv("WTAONNX_CACHE", dir)
	os.Unsetenv("WTAONNX_MEMORY")
	os.Unsetenv("WTAONNX_CACHE_LIMIT")
	m.Run()
}

// tree returns images whose grey levels are 1, 2, 3 and so on.
func tree(names ...string) fixture.Files {
	files := fixture.Files{}
	for i, name := range names {
		files[name] = fixture.Grey(4, 4, byte(i+1))
	}
	return files
}

// with adds files, given as names and contents in turn.
func with(files fixture.Files, more ...string) fixture.Files {
	for pair := range slices.Chunk(more, 2) {
		files[pair[0]] = []byte(pair[1])
	}
	return files
}

func mustOpen(t testing.TB, path string, opts Options) *Data {
	t.Helper()
	data, err := Open(t.Context(), path, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { data.Close() })
	return data
}

// values returns all the samples of a set, end to end.
func values(t testing.TB, s *Set) []float32 {
	t.Helper()
	all := make([]float32, s.Len()*s.SampleSize())
	for i := range s.Len() {
		if err := s.Read(i, all[i*s.SampleSize():]); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

// summary lists the classes, then each sample's first level and its class.
func summary(t testing.TB, d *Data) string {
	t.Helper()
	var text string
	for i, s := range []*Set{d.Train, d.Val, d.Test, d.Unlabeled} {
		if s == nil {
			continue
		}
		if text == "" {
			text = fmt.Sprint(s.Classes)
		}
		text += " " + (trainSplit + split(i)).String() + ":"
		all := values(t, s)
		for j := range s.Len() {
			if text += fmt.Sprint(" ", math.Round(float64(255*all[j*s.SampleSize()]))); s.Label(j) != NoLabel {
				text += "=" + s.Classes[s.Label(j)]
			}
		}
	}
	return text
}

// dataCase is some files, and the summary or the error that they must give.
type dataCase struct {
	name  string
	files fixture.Files
	path  string
	opts  Options
	want  string
	// notes and fails are parts of the notes and of the error.
	notes, fails []string
}

func runCases(t *testing.T, cases []dataCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			data, err := Open(t.Context(), c.files.Write(t)+"/"+c.path, c.opts)
			if c.fails != nil {
				wantError(t, err, c.fails...)
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if got := summary(t, data); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			if c.notes == nil && data.Notes != nil {
				t.Errorf("needless notes: %q", data.Notes)
			}
			wantParts(t, strings.Join(data.Notes, "\n"), c.notes...)
		})
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	wantParts(t, err.Error(), parts...)
}

func wantParts(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func has(parts ...string) []string { return parts }
