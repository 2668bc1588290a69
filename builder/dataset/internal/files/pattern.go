package files

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

var (
	braces      = regexp.MustCompile(`^(.*?)\{([^{}]*(?:,|\.\.)[^{}]*)\}(.*)$`)
	numberRange = regexp.MustCompile(`^(\d{1,6})\.\.(\d{1,6})$`)
)

// mostExpanded bounds the names that braces can stand for.
const mostExpanded = 1_000_000

// Expand returns the names that a pattern stands for: all those of braces such
// as {train,test}-{000..099}.tar, and the existing ones that match wildcards.
func Expand(pattern string) (names []string) {
	for waiting := []string{pattern}; len(waiting) > 0; waiting = waiting[1:] {
		name := waiting[0]
		switch parts := braces.FindStringSubmatch(name); {
		case len(waiting) > mostExpanded:
			return nil
		case parts != nil:
			for _, choice := range choices(parts[2]) {
				waiting = append(waiting, parts[1]+choice+parts[3])
			}
		case name != pattern && !strings.ContainsAny(name, "*?["):
			names = append(names, name)
		default:
			matches, _ := filepath.Glob(name) // a malformed pattern matches nothing
			names = append(names, matches...)
		}
	}
	return names
}

func choices(inBraces string) (list []string) {
	ends := numberRange.FindStringSubmatch(inBraces)
	if ends == nil {
		return strings.Split(inBraces, ",")
	}
	first, _ := strconv.Atoi(ends[1])
	last, _ := strconv.Atoi(ends[2])
	for n := first; n <= last; n++ {
		list = append(list, fmt.Sprintf("%0*d", len(ends[1]), n))
	}
	return list
}
