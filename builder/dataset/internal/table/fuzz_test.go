package table

import (
	"fmt"
	"testing"
)

func FuzzRead(f *testing.F) {
	paths := []string{"a.png", "b.jpg", "x/b.jpg", "007.png", "é.png"}
	for i := range 2 * crowded {
		paths = append(paths, fmt.Sprintf("d%d/scan/1.png", i))
	}
	index := NewIndex(paths)
	f.Add([]byte("file,label\na.png,cat\nx\\b.jpg,\"d,g\"\n"), "")
	f.Add([]byte("\xef\xbb\xbfTitle\r\n\r\n;id;kind;split\r\n0;7;1.0;test\r\n1;d3/scan/1.png;2;val\r\n"), "kind")
	f.Add([]byte("\xff\xfea\x00\t\x001\x00"), "")
	f.Fuzz(func(t *testing.T, data []byte, column string) {
		rows, err := Read(data, index, Options{LabelColumn: column})
		if err != nil {
			return
		}
		line := 0
		for _, row := range rows {
			if row.Line <= line || row.Image < -1 || row.Image >= len(paths) {
				t.Fatalf("after line %d comes %+v", line, row)
			}
			line = row.Line
		}
	})
}
