package table

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/wtaonnx/wtaonnx/internal/text"
)

var (
	// noLabel lists how spreadsheets and pandas write a missing value, or a formula that failed.
	noLabel = []string{"", "#n/a", "n/a", "nan", "null", "<na>", "?", "unlabeled", "unlabelled",
		"#ref!", "#value!", "#div/0!", "#name?", "#num!", "#null!"}
	// wholeFloat leaves out 1.000, which may be a thousand.
	wholeFloat = regexp.MustCompile(`^(-?\d+)[.,](?:0{1,2}|0{4,})$`)
	// exponent matches a number as numpy.savetxt writes it, but no name such as 1E5.
	exponent   = regexp.MustCompile(`^-?\d([.,]\d+)?[eE]\+0\d$`)
	numberList = regexp.MustCompile(`^\[[\d\s,]+\]$`)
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
	if numberList.MatchString(cell) {
		return cleanLabels(unpack(cell))
	}
	return cleanLabels([]string{cell})
}

// cleanLabels tidies labels in place, and drops those that are repeated or stand for none.
func cleanLabels(labels []string) []string {
	isGap := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	for i, label := range labels {
		label = strings.Join(strings.FieldsFunc(label, isGap), " ")
		if exponent.MatchString(label) {
			value, _ := parseNumber(label)
			label = strconv.FormatFloat(value, 'f', -1, 64)
		}
		labels[i] = norm.NFC.String(wholeFloat.ReplaceAllString(label, "$1"))
	}
	slices.Sort(labels)
	return slices.DeleteFunc(slices.Compact(labels), func(label string) bool {
		return slices.Contains(noLabel, strings.ToLower(label))
	})
}
