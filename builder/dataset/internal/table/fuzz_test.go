package table

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/sheet"
)

func FuzzRead(f *testing.F) {
	paths := []string{"a.png", "b.jpg", "x/b.jpg", "007.png", "é.png"}
	for i := range 2 * crowded {
		paths = append(paths, fmt.Sprintf("d%d/scan/1.png", i))
	}
	index := NewIndex(paths)
	f.Add([]byte("file,label\na.png,cat\nx\\b.jpg,\"d,g\"\n"), "")
	f.Add([]byte("\xef\xbb\xbfTitle\r\n\r\n;id;kind;split\r\n0;7;1.0;test\r\n1;d3/scan/1.png;2;val\r\n"), "kind")
	f.Add([]byte(`[{"image": {"path": "/up/0123abcd-a.png"}, "label": ["cat"]}]`), "")
	f.Add([]byte("file cat dog\na.png 0 1\n007 1 0\n"), "")
	f.Add([]byte("\xff\xfea\x00\t\x001\x00"), "")
	f.Fuzz(func(t *testing.T, data []byte, column string) {
		for _, s := range sheetsOf(data) {
			rows, _ := Read(s, index, Options{LabelColumn: column})
			line := 0
			for _, row := range rows {
				if row.Line < line || row.Image < -1 || row.Image >= len(paths) {
					t.Fatalf("after line %d comes %+v", line, row)
				}
				line = row.Line
			}
		}
	})
}

func FuzzReadSamples(f *testing.F) {
	sixteen := strings.Repeat(",7", 16)
	f.Add([]byte("1"+sixteen+"\n2"+sixteen+"\n1"+sixteen+"\n2"+sixteen), "")
	f.Add([]byte("set,label"+strings.Repeat(",p1", 16)+"\ntest,cat"+sixteen), "2")
	f.Add([]byte(`{"label": 1, "pixels": [0`+sixteen+"]}"), "label")
	f.Fuzz(func(t *testing.T, data []byte, column string) {
		for _, s := range sheetsOf(data) {
			if held, err := ReadSamples(s, column); err == nil &&
				(len(held.Values) == 0 || len(held.Values) != held.Width*len(held.Rows)) {
				t.Fatalf("%d values for %d rows of %d", len(held.Values), len(held.Rows), held.Width)
			}
		}
	})
}

// sheetsOf reads data as each format of text.
func sheetsOf(data []byte) (all []sheet.Sheet) {
	for _, name := range []string{"t.csv", "t.json"} {
		sheets, _ := sheet.Read(name, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
		all = append(all, sheets...)
	}
	return all
}
