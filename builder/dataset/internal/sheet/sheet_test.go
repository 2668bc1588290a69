package sheet

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/fixture"
)

func read(name, content string) ([]Sheet, error) {
	return Read(name, io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))))
}

type labelled struct {
	File  string `json:"file" parquet:"file"`
	Label string `json:"label" parquet:"label,optional"`
}

func TestEveryFormatGivesTheSameRows(t *testing.T) {
	word := rapid.StringMatching(`[a-cé猫0-9]{1,3}`)
	rapid.Check(t, func(t *rapid.T) {
		var rows []labelled
		want := "file,label"
		for range rapid.IntRange(1, 5).Draw(t, "rows") {
			row := labelled{word.Draw(t, "file"), word.Draw(t, "label")}
			rows, want = append(rows, row), want+"\n"+row.File+","+row.Label
		}
		list, _ := json.Marshal(rows)
		for name, content := range map[string]string{"t.csv": want, "t.json": string(list),
			"t.jsonl": strings.ReplaceAll(string(list[1:len(list)-1]), "},", "}\r\n"),
			"t.xlsx":  fixture.Workbook("Sheet1", want), "t.parquet": fixture.Parquet("", rows...)} {
			sheets, err := read(name, content)
			if err != nil {
				t.Fatal(name, err)
			}
			var lines []string
			for row := range sheets[0].Readings[0].Rows {
				lines = append(lines, strings.TrimSuffix(strings.Join(row.Cells, ","), ","))
			}
			if got := strings.Join(lines, "\n"); got != want {
				t.Fatalf("%s gives %q, not %q", name, got, want)
			}
		}
	})
}

func TestLimitsAreKeptBeforeReading(t *testing.T) {
	var book bytes.Buffer
	archive := zip.NewWriter(&book)
	if _, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/a.xml", UncompressedSize64: maxPacked + 1}); err != nil {
		t.Fatal(err)
	}
	archive.Close()
	for name, content := range map[string]*io.SectionReader{
		"t.csv":   io.NewSectionReader(strings.NewReader(""), 0, maxText+1),
		"t.jsonl": io.NewSectionReader(strings.NewReader(""), 0, maxPacked+1),
		"t.xlsx":  io.NewSectionReader(bytes.NewReader(book.Bytes()), 0, int64(book.Len())),
	} {
		if _, err := Read(name, content); err == nil || !strings.Contains(err.Error(), "larger than") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("a b.png cat\n\"c,d\";e", false)
	f.Add(`[{"a": {"b": [1, null, {"c": true}]}}, 2]`, true)
	f.Add(`{"a": ["b", "c"], "d": 1}`, true)
	f.Add(fixture.Workbook("one", "a,b\n\n,c"), false)
	f.Add(fixture.Parquet(`{"info": {"features": {"N": {"names": ["a"]}}}}`, struct {
		File []byte
		N    []int
	}{[]byte{0xff}, []int{0, 1}}), false)
	f.Fuzz(func(t *testing.T, content string, isJSON bool) {
		sheets, _ := read(map[bool]string{true: "t.json"}[isJSON], content)
		for _, s := range sheets {
			for _, reading := range s.Readings {
				rows := slices.Collect(reading.Rows)
				if !slices.IsSortedFunc(rows, func(a, b Row) int { return a.Line - b.Line }) ||
					reading.Headed && len(rows) == 0 {
					t.Fatalf("the rows are %v", rows)
				}
			}
		}
	})
}
