package dataset

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// matchClasses returns the classes, and the class of each label. They are the
// model's if it has any, else those of the training samples.
func (l *loader) matchClasses(c *catalogue) (classes []string, classOf map[string]int32, err error) {
	labels := c.labels(func(e entry) bool {
		set := e.set(l.opts.PoolOnly)
		return set != noSplit && set != unlabeledSplit
	})
	classes, owner := slices.Clone(l.opts.Classes), "model"
	if len(classes) == 0 && len(labels) > 0 {
		classes, owner = c.labels(func(e entry) bool { return e.set(false) == trainSplit }), "training data"
		if len(classes) == 0 {
			classes = slices.Clone(labels)
		}
		orderClasses(classes, c.listed.names)
	}
	first := map[string]string{}
	for _, class := range classes {
		if twin, taken := first[looseName(class)]; taken && owner != "model" {
			l.note("%q and %q are taken as different classes", twin, class)
		}
		first[looseName(class)] = class
	}
	classOf = map[string]int32{}
	var unknown []string
	for i, class := range MatchClasses(labels, classes) {
		if classOf[labels[i]] = int32(class); class == NoLabel {
			unknown = append(unknown, strconv.Quote(labels[i]))
		}
	}
	if unknown == nil {
		return classes, classOf, nil
	}
	if len(unknown) == len(labels) && owner == "model" && !slices.ContainsFunc(classes, isNumber) &&
		asPositions(labels, len(classes), classOf) {
		l.note("the labels are numbers and the model's classes are names, so label 0 is taken as %q, and so on",
			classes[0])
		return classes, classOf, nil
	}
	return nil, nil, fmt.Errorf("the %s has no class %s; its classes are %s", owner, some(unknown), some(classes))
}

// MatchClasses returns the position of each name among the classes, or NoLabel.
// Letter case and leading zeros are ignored where that is unambiguous.
func MatchClasses(names, classes []string) []int {
	exact, loose := map[string]int{}, map[string]int{}
	for i, class := range slices.Backward(classes) {
		exact[norm.NFC.String(class)] = i
		if _, taken := loose[looseName(class)]; taken {
			i = NoLabel
		}
		loose[looseName(class)] = i
	}
	positions := make([]int, len(names))
	for i, name := range names {
		position, ok := exact[norm.NFC.String(name)]
		if !ok {
			position, ok = loose[looseName(name)]
		}
		if positions[i] = position; !ok {
			positions[i] = NoLabel
		}
	}
	return positions
}

// asPositions reads all labels as positions among n classes, if they can be.
func asPositions(labels []string, n int, classOf map[string]int32) bool {
	for _, label := range labels {
		position, err := strconv.Atoi(label)
		if err != nil || position < 0 || position >= n {
			return false
		}
		classOf[label] = int32(position)
	}
	return true
}

func parseNumber(name string) (float64, bool) {
	value, err := strconv.ParseFloat(name, 64)
	return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
}

func isNumber(name string) bool {
	_, ok := parseNumber(name)
	return ok
}

func areNumbers(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !isNumber(name) })
}

var digits = regexp.MustCompile(`\d+`)

// looseName ignores letter case and zeros before numbers, and sorts 2 before 10.
func looseName(name string) string {
	return digits.ReplaceAllStringFunc(strings.ToLower(norm.NFC.String(name)), func(number string) string {
		number = strings.TrimLeft(number, "0")
		return fmt.Sprintf("%03d%s", len(number), number)
	})
}

// orderClasses puts classes in the stated order, else in numeric or
// alphabetical order.
func orderClasses(classes, stated []string) {
	type rank struct {
		number float64
		name   string
	}
	ranks := map[string]rank{}
	numeric := areNumbers(classes)
	for _, class := range classes {
		r := rank{name: looseName(class)}
		if numeric {
			r.number, _ = parseNumber(class)
		}
		ranks[class] = r
	}
	for i, class := range stated {
		ranks[class] = rank{number: float64(i - len(stated))}
	}
	slices.SortStableFunc(classes, func(a, b string) int {
		return cmp.Or(cmp.Compare(ranks[a].number, ranks[b].number), cmp.Compare(ranks[a].name, ranks[b].name))
	})
}
