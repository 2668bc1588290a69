package export

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wtaonnx/wtaonnx/internal/text"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// classKeys are the metadata keys under which other tools list the classes.
var classKeys = []string{"names", "classes", "class_names", "labels", "class_labels", "id2label", "categories"}

func isClassKey(key string) bool { return slices.Contains(classKeys, key) }

// findClasses returns the first list of names that fits the model's head: our
// own, a ZipMap's, or one from another tool's metadata.
func findClasses(m *graph.Model, own []string) []string {
	lists := [][]string{own}
	for _, n := range m.Nodes {
		if n.Op == "ZipMap" {
			names := graph.Attr[[]string](n, "classlabels_strings", nil)
			for _, label := range graph.Attr[[]int](n, "classlabels_int64s", nil) {
				names = append(names, strconv.Itoa(label))
			}
			lists = append(lists, names)
			break
		}
	}
	for _, key := range classKeys {
		lists = append(lists, text.List(m.Metadata[key]))
	}
	for i, names := range lists {
		if len(names) > 0 && (fitsHead(m, names) || i == 0 && m.Head() == nil) {
			return slices.Clone(names)
		}
	}
	return nil
}

func fitsHead(m *graph.Model, names []string) bool {
	head := m.Head()
	return head != nil && len(names) == head.Filters()+count(m.Binary())
}

// ReadClasses reads a list of classes from a text file: a name on each line,
// which may be numbered, or a JSON list.
func ReadClasses(path string) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, text.MaxList+1))
	names, _ := text.Names(data)
	return names, err
}

// classesBeside returns the list that lies beside a model's file, if one fits its head.
func classesBeside(m *graph.Model, path string) []string {
	stem := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	for _, name := range []string{stem + ".txt", "labels.txt", "classes.txt", "class_names.txt"} {
		if names, _ := ReadClasses(filepath.Join(filepath.Dir(path), name)); len(names) > 1 && fitsHead(m, names) {
			return names
		}
	}
	return nil
}

// formatClasses writes a list in the style of an earlier one.
func formatClasses(names []string, like string) string {
	like = strings.TrimSpace(like)
	items := make([]string, len(names))
	for i, name := range names {
		quoted, _ := json.Marshal(name) // a string always can be; and Python reads it too
		switch items[i] = string(quoted); {
		case strings.HasPrefix(like, `{"`):
			items[i] = fmt.Sprintf(`"%d": %s`, i, quoted)
		case like[0] == '{':
			items[i] = fmt.Sprintf("%d: %s", i, quoted)
		}
	}
	switch {
	case like[0] == '{':
		return "{" + strings.Join(items, ", ") + "}"
	case like[0] == '[':
		return "[" + strings.Join(items, ", ") + "]"
	case strings.Contains(like, "\n") || strings.Contains(strings.Join(names, ""), ","):
		return strings.Join(names, "\n")
	}
	return strings.Join(names, ",")
}
