package dataset

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// role is what an array is for.
type role uint8

const (
	unknownRole role = iota
	samplesRole
	labelsRole
	classNamesRole
)

var roleWords = func() map[string]role {
	roles := map[string]role{}
	for role, list := range map[role]string{
		samplesRole:    "x xs images image imgs img data inputs input features signals signal samples spectrograms",
		labelsRole:     "y ys labels label lbls lbl targets target",
		classNamesRole: "classes names",
	} {
		for word := range strings.FieldsSeq(list) {
			roles[word] = role
		}
	}
	return roles
}()

// arrayName is what a name such as x_train or t10k-labels-idx1-ubyte says.
type arrayName struct {
	split split
	role  role
	// group is the rest of the name, which samples share with their labels.
	group string
}

// readArrayName reads the name of a file, or of a member of an .npz file.
func readArrayName(f, member *files.File) arrayName {
	own, name := f, arrayName{split: splitInPath(f.Place()), group: path.Dir(f.Path) + "/"}
	if member != nil {
		own, name.group = member, f.Path+"/"
		if split := splitInPath(member.Path); split != noSplit {
			name.split = split
		}
	}
	base := path.Base(own.Path)
	base = idxName.ReplaceAllString(strings.TrimSuffix(base[:min(len(base), len(own.Bare()))], ".npy"), "-")
	_, rest := splitInName(base)
	for _, word := range rest {
		if role := roleWords[word]; role != unknownRole {
			name.role = max(name.role, role)
		} else if word != "ubyte" {
			name.group += word + " "
		}
	}
	return name
}

// pair is an array of samples and that of their labels, if any.
type pair struct{ samples, labels *namedArray }

// pairArrays finds the samples and the labels of each split.
func (l *loader) pairArrays(arrays []*namedArray) (pairs []pair, err error) {
	for split := noSplit; split <= unlabeledSplit; split++ {
		byRole := map[role][]*namedArray{}
		for _, a := range arrays {
			if a.role == classNamesRole && !a.IsText() && len(a.Shape) == 1 {
				a.role = unknownRole
			}
			if a.split == split {
				byRole[a.role] = append(byRole[a.role], a)
			}
		}
		samples, labels, unknown := byRole[samplesRole], byRole[labelsRole], byRole[unknownRole]
		if len(samples) == 0 && (split != noSplit ||
			!slices.ContainsFunc(arrays, func(a *namedArray) bool { return a.role == samplesRole })) {
			samples, labels, unknown = guessRoles(unknown, labels)
		}
		for _, a := range unknown {
			l.note("ignored %s, which is not named as samples (x, images) or labels (y, labels)", a.file.Name())
		}
		paired, err := pairUp(samples, labels)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, paired...)
	}
	if len(pairs) == 0 {
		return nil, fmt.Errorf("no array holds samples among %s", arrayNames(arrays))
	}
	return pairs, nil
}

// guessRoles sorts arrays whose names say nothing, such as arr_0 and arr_1, by
// their shapes: of two with one length, the one with fewer axes holds labels.
func guessRoles(unknown, named []*namedArray) (samples, labels, rest []*namedArray) {
	if len(unknown) == 2 && len(named) == 0 && unknown[0].Len() == unknown[1].Len() &&
		len(unknown[0].Shape) != len(unknown[1].Shape) {
		slices.SortFunc(unknown, func(a, b *namedArray) int { return len(b.Shape) - len(a.Shape) })
		if len(unknown[1].Shape) <= 2 {
			return unknown[:1], unknown[1:], nil
		}
	}
	return unknown, named, nil
}

// pairUp pairs the arrays of one split. There may be several of each role if
// they are numbered parts of one data set.
func pairUp(samples, labels []*namedArray) ([]pair, error) {
	if len(samples) == 1 && len(labels) == 1 {
		return []pair{{samples[0], labels[0]}}, nil
	}
	unclear := func() error {
		return fmt.Errorf("cannot tell the samples and their labels among %s; name them as x_train, y_train, x_test "+
			"and y_test",
			arrayNames(slices.Concat(samples, labels)))
	}
	var pairs []pair
	byGroup := map[string]int{}
	for i, a := range samples {
		_, repeated := byGroup[a.group]
		unnamed := len(samples) > 1 && strings.HasPrefix(a.file.Path, "arr_")
		if repeated || unnamed ||
			digits.ReplaceAllString(a.group, "") != digits.ReplaceAllString(samples[0].group, "") {
			return nil, unclear()
		}
		pairs, byGroup[a.group] = append(pairs, pair{samples: a}), i
	}
	for _, a := range labels {
		i, ok := byGroup[a.group]
		if len(samples) == 0 {
			return nil, fmt.Errorf("%s holds labels, but no array holds their samples", a.file.Name())
		}
		if !ok || pairs[i].labels != nil {
			return nil, unclear()
		}
		pairs[i].labels = a
	}
	return pairs, nil
}

func arrayNames(arrays []*namedArray) string {
	names := make([]string, len(arrays))
	for i, a := range arrays {
		names[i] = fmt.Sprintf("%s (%s)", a.file.Name(), graph.FormatShape(a.Shape))
	}
	return some(names)
}
