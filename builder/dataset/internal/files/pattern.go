package files

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
)

var numberRange = regexp.MustCompile(`^(.*)\{(\d{1,6})\.\.(\d{1,6})\}(.*)$`)

// Expand returns the names that a pattern stands for: all those of a range such
// as shard-{000..099}.tar, or the existing ones that match wildcards.
func Expand(pattern string) []string {
	parts := numberRange.FindStringSubmatch(pattern)
	if parts == nil {
		names, _ := filepath.Glob(pattern) // a malformed pattern matches nothing
		return names
	}
	first, _ := strconv.Atoi(parts[2])
	last, _ := strconv.Atoi(parts[3])
	var names []string
	for n := first; n <= last; n++ {
		names = append(names, fmt.Sprintf("%s%0*d%s", parts[1], len(parts[2]), n, parts[4]))
	}
	return names
}
