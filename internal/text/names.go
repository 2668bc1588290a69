package text

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// listedName matches a quoted name in JSON or Python, with its index if it has one.
var listedName = regexp.MustCompile(`(?:["']?(\d+)["']?\s*:\s*)?("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')`)

// MaxList bounds a list of classes. ImageNet's 21,843 take about 500 kB.
const MaxList = 1 << 20

// List reads a JSON or Python list, a dictionary from index to name, or
// names separated by line breaks or commas.
func List(text string) []string {
	text = strings.TrimSpace(text)
	if text == "" || len(text) > MaxList {
		return nil
	}
	if text[0] != '[' && text[0] != '{' {
		separator := ","
		if strings.Contains(text, "\n") {
			separator = "\n"
		}
		names := strings.Split(text, separator)
		for i := range names {
			names[i] = strings.TrimSpace(names[i])
		}
		return names
	}
	matches := listedName.FindAllStringSubmatch(text, -1)
	names := make([]string, len(matches))
	for i, match := range matches {
		if text[0] == '{' {
			var err error
			if i, err = strconv.Atoi(match[1]); err != nil || i >= len(names) || names[i] != "" {
				return nil
			}
		}
		if quoted := match[2]; json.Unmarshal([]byte(quoted), &names[i]) != nil {
			names[i] = strings.ReplaceAll(quoted[1:len(quoted)-1], `\'`, "'")
		}
	}
	return names
}

// numberedName matches a line such as "0 cat" or "0: cat".
var numberedName = regexp.MustCompile(`^(\d+)[\s:,;]+(\S.*)$`)

// Names reads a file that holds a [List]. If its names are numbered, from 0 or 1
// and perhaps under a heading, they are put in that order, and first is the lowest number.
func Names(data []byte) (names []string, first int) {
	names = slices.DeleteFunc(List(Decode(data)), func(name string) bool { return name == "" })
	lines := names
	if len(lines) > 2 && !numberedName.MatchString(lines[0]) {
		lines = lines[1:]
	}
	bare := make([]string, len(lines)+1)
	for _, line := range lines {
		match := numberedName.FindStringSubmatch(line)
		if match == nil {
			return names, 0
		}
		i, _ := strconv.Atoi(match[1])
		if i >= len(bare) || bare[i] != "" {
			return names, 0
		}
		bare[i] = match[2]
	}
	if bare[0] == "" {
		first = 1
	}
	if bare = bare[first:][:len(lines)]; slices.Contains(bare, "") {
		return names, 0
	}
	return bare, first
}
