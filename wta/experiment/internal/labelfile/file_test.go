package labelfile

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func opened(t *testing.T, content string) *File {
	path := filepath.Join(t.TempDir(), "labels.csv")
	must(0, os.WriteFile(path, []byte(content), 0o644))
	f := must(Open(path))
	t.Cleanup(f.Close)
	return f
}

func wantContent(t *testing.T, f *File, want string) {
	t.Helper()
	if got := string(must(os.ReadFile(f.Path()))); got != want {
		t.Errorf("the table is\n%s\nwant\n%s", got, want)
	}
}

const header = "number,file,label,chosen\n"

func TestTablesKeepTheirForm(t *testing.T) {
	for before, after := range map[string]string{
		"": header + "1,a.png,'=cat,\n2,b.png,dog,picked\n",
		"Class;note;Filename\r\n;=1+1;a.png\r\nx;\"a;b\";gone.png\r\n": "Class;note;Filename;number;chosen\n" +
			"'=cat;=1+1;a.png;;\nx;\"a;b\";gone.png;;\ndog;;b.png;1;picked\n",
		"sep=;\nMy labels\nfile;label\n": "sep=;\nMy labels\nfile;label;number;chosen\n" +
			"a.png;'=cat;1;\nb.png;dog;2;picked\n",
		"file,label\na.png\nk.png,K\xe4fer,stray\n": "\ufefffile,label,,number,chosen\na.png,'=cat,,,\n" +
			"k.png,Käfer,stray,,\nb.png,dog,,1,picked\n",
	} {
		f := opened(t, before)
		must(f.Apply([]Change{{File: "a.png", To: "=cat"}, {File: "b.png", To: "dog", Chosen: "picked"}}))
		wantContent(t, f, after)
	}
}

func TestUndoAndConflict(t *testing.T) {
	const before = header + "1,a.png,,picked\n2,b.png,dog,picked\n"
	f := opened(t, before)
	undo := must(f.Apply([]Change{{File: "a.png", To: "cat"}, {File: "c.png", To: "cat", After: "a.png"}}))
	wantContent(t, f, header+"1,a.png,cat,picked\n3,c.png,cat,\n2,b.png,dog,picked\n")
	_, err := f.Apply([]Change{{File: "d.png", To: "fox"}, {File: "a.png", To: "fox"}})
	if !errors.Is(err, ConflictError{"a.png", "cat"}) {
		t.Errorf("labelling a.png again gave %v", err)
	}
	must(f.Apply(undo))
	wantContent(t, f, before)
}

func TestAnOldCopyLosesNoLabel(t *testing.T) {
	f := opened(t, header+"1,a,,\n2,b,cat,\n3,c,,\n4,d,,\n5,e,cat,\n")
	must(f.Apply([]Change{{File: "a", To: "cat"}, {File: "b", From: "cat", To: "dog"}, {File: "d", To: "cat"},
		{File: "f", To: "dog", Chosen: "random"}}))
	const want = header + "1,a,cat,\n2,b,dog,\n3,c,fox,\n4,d,owl,\n5,f,dog,random\n"
	// The spreadsheet labels c and d, deletes e, and saves twice. Then the file is deleted.
	for _, saved := range []string{header + "1,a,,\n2,b,cat,\n3,c,fox,\n4,d,owl,\n",
		header + "1,a,,\n2,b,cat,\n3,c,fox,\n4,d,owl,\n", ""} {
		must(0, os.WriteFile(f.Path(), []byte(saved), 0o644))
		if changed, restored, err := f.Refresh(); !changed || restored < 3 || err != nil {
			t.Errorf("got %v, %d, %v", changed, restored, err)
		}
		wantContent(t, f, want)
	}
}

func TestWhatCannotBeReadIsLeftAlone(t *testing.T) {
	f := opened(t, header)
	must(f.Apply([]Change{{File: "a", To: "cat"}}))
	for _, broken := range []string{"name,age\nx,1\n", header + "1,\"b,dog\n2,c,fox\n"} {
		must(0, os.WriteFile(f.Path(), []byte(broken), 0o644))
		if _, _, err := f.Refresh(); err == nil || !strings.Contains(err.Error(), "labels.csv") {
			t.Errorf("%q gave the error %v", broken, err)
		}
		wantContent(t, f, broken)
	}
	if _, err := Open(f.Path()); err == nil || !strings.Contains(err.Error(), "another wtaonnx") {
		t.Errorf("opening it twice gave %v", err)
	}
}

func FuzzRewritingKeepsTheRows(f *testing.F) {
	f.Add([]byte(header + "1,a.png,\"'=x, y\",random\n"))
	f.Add([]byte("label\tfile\nK\xe4fer\ta\tb\n\n"))
	f.Fuzz(func(t *testing.T, content []byte) {
		first, err := parse(content)
		if err != nil {
			return
		}
		second, err := parse(first.format())
		if err != nil || !slices.EqualFunc(first.lines, second.lines, func(a, b line) bool { return a.Row == b.Row }) {
			t.Fatalf("%q became %q: %v", content, first.format(), err)
		}
	})
}
