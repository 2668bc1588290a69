package table

import (
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Index finds images by the names that a table gives them.
type Index struct {
	paths  []string
	byStem map[string][]int32
	// byUpload has the images by the names that uploads of them get, once that is needed.
	byUpload map[string][]int
}

// NewIndex indexes slash-separated paths.
func NewIndex(paths []string) *Index {
	x := &Index{paths: paths, byStem: make(map[string][]int32, len(paths))}
	for i, name := range paths {
		key := stemKey(stem(path.Base(name)))
		x.byStem[key] = append(x.byStem[key], int32(i))
	}
	for _, key := range slices.Collect(maps.Keys(x.byStem)) {
		x.refine(key)
	}
	return x
}

const (
	// crowded is the most images that a look-up compares with a name.
	crowded = 8
	maxName = 4096
)

// refine files the images under a crowded key by one more of their folders.
func (x *Index) refine(key string) {
	if len(x.byStem[key]) <= crowded {
		return
	}
	byFolder := map[string][]int32{}
	for _, i := range x.byStem[key] {
		if longer, ok := longerKey(key, x.paths[i]); ok {
			byFolder[longer] = append(byFolder[longer], i)
		}
	}
	for longer, same := range byFolder {
		x.byStem[longer] = same
		x.refine(longer)
	}
}

// longerKey extends the key of a path by the next folder, if it has one.
func longerKey(key, name string) (string, bool) {
	parts := strings.Split(name, "/")
	next := len(parts) - 2 - strings.Count(key, "/")
	if next < 0 {
		return "", false
	}
	return stemKey(parts[next]) + "/" + key, true
}

// candidates returns the images that may have the name, whose stem has the key.
func (x *Index) candidates(key, name string) []int32 {
	for len(x.byStem[key]) > crowded {
		longer, ok := longerKey(key, name)
		if !ok || x.byStem[longer] == nil {
			break
		}
		key = longer
	}
	return x.byStem[key]
}

func stem(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

func fold(name string) string { return strings.ToLower(norm.NFC.String(name)) }

// stemKey drops the zeros before a number, as spreadsheets do.
func stemKey(stem string) string {
	if isDigits(stem) {
		return "0" + strings.TrimLeft(stem, "0")
	}
	return fold(stem)
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// find returns the images that fit a name best, and whether the name had their
// extension. Unless exhaustive, it compares only a few of a crowd.
func (x *Index) find(name string, exhaustive bool) (best []int, withExtension bool) {
	if name == "" || len(name) > maxName {
		return nil, false
	}
	name = path.Clean(strings.ReplaceAll(name, `\`, "/"))
	base, bestFit := path.Base(name), 0
	for _, hasExtension := range []bool{true, false} {
		key := stemKey(base)
		if hasExtension {
			if key = stemKey(stem(base)); path.Ext(base) == "" {
				continue
			}
		}
		for n, i := range x.candidates(key, name) {
			if n >= crowded && !exhaustive {
				break
			}
			candidate := x.paths[i]
			if !hasExtension {
				candidate = stem(candidate)
			}
			switch fit := fitness(name, candidate); {
			case fit > bestFit:
				best, bestFit = append(best[:0], int(i)), fit
			case fit == bestFit && fit > 0:
				best = append(best, int(i))
			}
		}
		if best != nil {
			return best, hasExtension
		}
	}
	if plain := withoutURL(name); plain != name {
		return x.find(plain, exhaustive)
	}
	return x.findUpload(base), true
}

// Has reports whether any image has the name.
func (x *Index) Has(name string) bool {
	found, _ := x.find(name, false)
	return found != nil
}

// only returns the one image that a row names, or -1.
func (x *Index) only(row Row, opts Options) (int, error) {
	found, _ := x.find(row.Name, true)
	if len(found) > 1 && opts.Prefer != nil {
		preferred := slices.DeleteFunc(slices.Clone(found), func(i int) bool { return !opts.Prefer(i, row.Split) })
		if len(preferred) > 0 {
			found = preferred
		}
	}
	switch len(found) {
	case 0:
		return -1, nil
	case 1:
		return found[0], nil
	}
	return -1, fmt.Errorf("line %d: %q could be %s or %s; give the folder and the extension", row.Line, row.Name,
		x.paths[found[0]], x.paths[found[1]])
}

// withoutURL undoes what a URL adds to a path: escapes, and a query that follows or holds it.
func withoutURL(name string) string {
	before, query, _ := strings.Cut(name, "?")
	if _, value, ok := strings.Cut(query, "="); ok && path.Ext(before) == "" {
		before, _, _ = strings.Cut(value, "&")
	}
	if unescaped, err := url.PathUnescape(before); err == nil {
		return unescaped
	}
	return before
}

var (
	uploadPrefix = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f-]{27})?-`)
	dropped      = regexp.MustCompile(`[^-\pL\pN_.]`)
)

// findUpload finds an image that a server has renamed, as Label Studio does: with
// a random prefix, and without its spaces and punctuation.
func (x *Index) findUpload(base string) []int {
	prefix := uploadPrefix.FindString(base)
	if prefix == "" || path.Ext(base) == "" {
		return nil
	}
	if x.byUpload == nil {
		x.byUpload = map[string][]int{}
		for i, name := range x.paths {
			key := uploadName(path.Base(name))
			x.byUpload[key] = append(x.byUpload[key], i)
		}
	}
	return x.byUpload[uploadName(base[len(prefix):])]
}

func uploadName(name string) string {
	return dropped.ReplaceAllString(strings.ReplaceAll(fold(name), " ", "_"), "")
}

// fitness is 0 unless one path ends with the other, they have a folder in common,
// or the name is absolute. It grows with the parts that agree, then where they are all
// of the candidate, then with exactness.
func fitness(name, candidate string) int {
	want, have := strings.Split(name, "/"), strings.Split(candidate, "/")
	slices.Reverse(want)
	slices.Reverse(have)
	agree, exact := 0, 1
	for ; agree < min(len(want), len(have)); agree++ {
		if want[agree] != have[agree] {
			if stemKey(want[agree]) != stemKey(have[agree]) {
				break
			}
			exact = 0
		}
	}
	if agree == 0 || agree == 1 && min(len(want), len(have)) > 1 && !path.IsAbs(name) && !strings.Contains(name, ":") {
		return 0
	}
	whole := 0
	if agree == len(have) {
		whole = 2
	}
	return 4*agree + whole + exact
}
