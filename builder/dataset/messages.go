package dataset

import (
	"fmt"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
)

// maxNamed is how many things of one kind a message names.
const maxNamed = 10

// some joins the first few names.
func some[T any](things []T) string {
	var names []string
	for _, thing := range things[:min(len(things), maxNamed)] {
		names = append(names, fmt.Sprint(thing))
	}
	if len(things) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(things)-maxNamed)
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
