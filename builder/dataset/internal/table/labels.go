package table

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/wtaonnx/wtaonnx/internal/text"
)

var (
	// noLabel lists how spreadsheets and pandas write a missing value.
	noLabel    = []string{"", "#n/a", "n/a", "nan", "null", "<na>", "?", "unlabeled", "unlabelled"}
	wholeFloat = regexp.MustCompile(`^(-?\d+)[.,]0{1,2}$`)
	// quotedList matches a list of JSON or Python, which Label Studio puts under a key.
	quotedList = regexp.MustCompile(`^(?:\{["']\w+["']:\s*)?(\[\s*(?:["'].*["'])?\s*\])\}?$`)
)

// Label returns what a cell in a column of labels says: nothing, a label, or several with semicolons between.
func Label(cell string) string { return strings.Join(labelsIn(cell), ";") }

// labelsIn returns the labels in a cell, which may hold a list.
func labelsIn(cell string) []string {
	if match := quotedList.FindStringSubmatch(cell); match != nil {
		return cleanLabels(text.List(match[1]))
	}
	return cleanLabels([]string{cell})
}

// cleanLabels tidies labels in place, and drops those that are repeated or stand for none.
func cleanLabels(labels []string) []string {
	isGap := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	for i, label := range labels {
		label = strings.Join(strings.FieldsFunc(label, isGap), " ")
		labels[i] = norm.NFC.String(wholeFloat.ReplaceAllString(label, "$1"))
	}
	slices.Sort(labels)
	return slices.DeleteFunc(slices.Compact(labels), func(label string) bool {
		return slices.Contains(noLabel, strings.ToLower(label))
	})
}
