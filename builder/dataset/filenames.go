package dataset

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// namePatterns find a class before a file's number, as in cat.9 and "great dane (2)", or after it.
	namePatterns = []*regexp.Regexp{
		regexp.MustCompile(`^(\pL[\pL\pM ._-]*?)(?:[ ._-]+\(?\pL*\d.*|\(?\d+\)?)$`),
		regexp.MustCompile(`^[^#]*\d[ ._-]+(\pL[\pL\pM _-]*)$`),
	}
	// commonName matches what cameras and programs call their files, whatever these show.
	commonName = regexp.MustCompile(`(?i)^(.|img|image|images|dsc.?|pxl|dji|gopr|mvimg|sam|imgp|photo|pic|picture|` +
		`frame|scan|tile|patch|crop|cam|camera|vid|video|file|sample|capture|download|untitled|copy|left|right|` +
		`rec|recording|audio|clip|track|(screen|whatsapp|img[ _-]).*)$`)
	nameField = regexp.MustCompile(`[^ ._-]+`)
)

// labelByNames takes the classes from the files' names, where nothing else gives any.
func (l *loader) labelByNames(c *catalogue, paths []string) {
	names := make([]string, len(paths))
	for i, name := range paths {
		names[i] = strings.TrimSuffix(path.Base(name), path.Ext(name))
	}
	var labels []string
	if field, err := strconv.Atoi(l.opts.LabelColumn); err == nil && field > 0 {
		labels = mapped(names, func(name string) string { return nth(nameField.FindAllString(name, field), field-1) })
	}
	for i := 0; i < len(namePatterns) && labels == nil; i++ {
		guessed := mapped(names, func(name string) string { return nth(namePatterns[i].FindStringSubmatch(name), 1) })
		if l.keepClasses(c, guessed) {
			labels = guessed
		}
	}
	if labels == nil {
		return
	}
	for i, label := range labels {
		c.entries[i].label = label
	}
	l.mergeSpellings(c)
	l.note("took the classes from the files' names: %s", some(c.labels(anyEntry)))
}

// keepClasses clears the guesses that are no classes, and reports whether the rest are convincing.
func (l *loader) keepClasses(c *catalogue, guessed []string) bool {
	const leastOfAClass = 3
	uses, considered := map[string]int{}, 0
	hasTraining := c.count(func(e entry) bool { return !e.split.heldOut() && !e.skip }) > 0
	for i, e := range c.entries {
		if splitInPath(guessed[i]).heldOut() || commonName.MatchString(guessed[i]) || e.split == unlabeledSplit {
			guessed[i] = ""
		}
		if !e.skip && e.split != unlabeledSplit && e.split.heldOut() != hasTraining {
			uses[guessed[i]]++
			considered++
		}
	}
	without := uses[""]
	delete(uses, "")
	classes := slices.Collect(maps.Keys(uses))
	switch {
	case 10*without > considered || len(classes) == 0:
		return false
	case len(l.opts.Classes) > 0:
		return !slices.Contains(MatchClasses(classes, l.opts.Classes), NoLabel)
	}
	return len(classes) > 1 && considered >= leastOfAClass*len(classes) &&
		slices.Sorted(maps.Values(uses))[len(classes)-2] >= leastOfAClass
}

func mapped(names []string, change func(string) string) []string {
	changed := make([]string, len(names))
	for i, name := range names {
		changed[i] = change(name)
	}
	return changed
}

func nth(list []string, i int) string {
	if i < len(list) {
		return list[i]
	}
	return ""
}
