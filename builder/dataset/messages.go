package dataset

import (
	"fmt"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
)

// maxNamed is how many things of one kind a message names.
const maxNamed = 10

// some joins the first few names.
func some(names []string) string {
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func fileNames(list []*files.File) []string {
	names := make([]string, len(list))
	for i, f := range list {
		names[i] = f.Name()
	}
	return names
}

// dimensions writes a shape as 3×32×32.
func dimensions(shape []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", "×")
}
