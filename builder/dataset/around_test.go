package dataset

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestATableFindsItsFiles(t *testing.T) {
	home := tree("photos/a.png", "photos/more/a.png", "photos/c.png", "holiday/d.png", "e.png",
		"set/train/x/f.png", "set/train/y/g.png", "set/test/x/h.png", "work/i.png").Write(t)
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Chdir(filepath.Join(home, "work"))
	const photos = "[x y] train: 1=x 2=y unlabeled: 3"
	for _, c := range []struct{ table, rows, data, want string }{
		{"../l.csv", "photos/a.png,x\nphotos/more/a.png,y", "", photos},
		{"l.csv", "../photos/a.png,x\n..\\photos\\more\\a.png,y", "", photos},
		{"l.csv", "../photos/a.png,x\n~/photos/more/a.png,y", "", photos},
		{"l.csv", "~/photos/a.png,x\n~/photos/more/a.png,y", "../photos", photos},
		{"l.csv", "a.png,x\nmore/a.png,y", "../photos", photos},
		{"l.csv", "~/e.png,x\n~/holiday/d.png,y", "", "[x y] train: 5=x 4=y"},
		{"l.csv", "../set/train/x/f.png,x\n../set/train/y/g.png,y", "", "[x y] train: 6=x 7=y test: 8=x"},
	} {
		if err := os.WriteFile(c.table, []byte(strings.ReplaceAll(c.rows, "~", home)), 0o644); err != nil {
			t.Fatal(err)
		}
		path, opts := c.table, Options{}
		if c.data != "" {
			path, opts.Table = c.data, c.table
		}
		if got := summary(t, mustOpen(t, path, opts)); got != c.want {
			t.Errorf("%q: got %s, want %s", c.rows, got, c.want)
		}
	}
}
