package dataset

import (
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
	"github.com/wtaonnx/wtaonnx/internal/text"
)

// catalogueFiles gives splits and labels to samples that each have a file.
func (l *loader) catalogueFiles(list []*files.File, found foundFiles, samples samples) (*catalogue, error) {
	c := &catalogue{samples: samples, entries: make([]entry, len(list))}
	places, sharded := make([]string, len(list)), false
	for i, f := range list {
		places[i], sharded = f.Place(), sharded || f.Class != ""
	}
	folders := l.readFolders(places)
	strays, garbled := map[string]bool{}, false
	for i, f := range list {
		folder := folders[path.Dir(places[i])]
		if c.entries[i] = folder.entry; sharded {
			c.entries[i].label = f.Class
		}
		if folder.skip {
			strays[folder.top] = true
		}
		if label := c.entries[i].label; !utf8.ValidString(f.Path) && !garbled && text.IsGarbled(label) {
			l.note("the folder %q seems to be named in an old encoding: rename the folders, or pack them anew", label)
			garbled = true
		}
	}
	if err := l.applyTables(c, places, found); err != nil {
		return nil, err
	}
	if labels := c.labels(anyEntry); !c.tabled && !l.opts.IgnoreNames && !l.opts.PoolOnly && !l.opts.FirstDecoders &&
		(len(labels) == 0 || len(labels) == 1 && MatchClasses(labels, l.opts.Classes)[0] == NoLabel) {
		l.labelByNames(c, places)
	}
	if skipped := c.count(func(e entry) bool { return e.skip }); skipped > 0 {
		l.note("ignored %s outside the train, val, test and unlabeled folders, in %s", count(skipped, "file"),
			some(slices.Sorted(maps.Keys(strays))))
	}
	return c, nil
}

// folder is what a folder's path says of the files in it.
type folder struct {
	entry
	top string
}

// readFolders interprets the folder of each path as [wrappers/][split/][class/][more].
func (l *loader) readFolders(paths []string) map[string]folder {
	parts := map[string][]string{}
	for _, name := range paths {
		if dir := path.Dir(name); dir == "." {
			parts[dir] = nil
		} else if parts[dir] == nil {
			parts[dir] = strings.Split(dir, "/")
		}
	}
	l.unwrap(parts)
	liftSplits(parts)
	splits := splitFolders(parts)
	// What lies beside a training folder may be a test set under another name.
	onlySplits := slices.Contains(slices.Collect(maps.Values(splits)), trainSplit)
	folders := map[string]folder{}
	below := map[string]map[string][]string{}
	for dir, rest := range parts {
		f := folder{top: "."}
		if len(rest) > 0 {
			f.top = rest[0]
		}
		f.split = splits[f.top]
		f.skip = f.split == noSplit && onlySplits
		group := ""
		if f.split != noSplit {
			group, rest = f.top, rest[1:]
		}
		if below[group] == nil {
			below[group] = map[string][]string{}
		}
		folders[dir], below[group][dir] = f, rest
	}
	for _, dirs := range below {
		unwrapWhile(dirs, func(name string, isLast bool) bool {
			return isContainer(name, isLast) && !slices.Contains(l.opts.Classes, name)
		})
		for dir, rest := range dirs {
			if f := folders[dir]; len(rest) > 0 && f.split != unlabeledSplit && !isPlaceholder(rest[0]) {
				f.label = rest[0]
				folders[dir] = f
			}
		}
	}
	return folders
}

// unwrap removes the folders that only wrap the data, as an archive's does.
func (l *loader) unwrap(parts map[string][]string) {
	unwrapWhile(parts, func(name string, isLast bool) bool {
		return !isLast && splitWords[strings.ToLower(name)] == noSplit && !slices.Contains(l.opts.Classes, name)
	})
}

// isContainer reports whether the only folder within a split is no class, as in
// train/train/cat or test/images.
func isContainer(name string, isLast bool) bool {
	named, _ := splitInName(name)
	return named != noSplit && (!isLast || named != trainSplit) ||
		slices.Contains([]string{"images", "imgs", "img", "data"}, strings.ToLower(name))
}

// unwrapWhile removes the first part of all paths for as long as they share it
// and wraps agrees. It is the last part if no path has another.
func unwrapWhile(paths map[string][]string, wraps func(name string, isLast bool) bool) {
	for {
		shared, isLast := "", true
		for _, parts := range paths {
			if len(parts) == 0 || shared != "" && parts[0] != shared {
				return
			}
			shared, isLast = parts[0], isLast && len(parts) == 1
		}
		if shared == "" || !wraps(shared, isLast) {
			return
		}
		for dir, parts := range paths {
			paths[dir] = parts[1:]
		}
	}
}

// splitFolders returns the top folders that are splits. Since a class can be
// called train or test_tube, that takes two whose names differ only in the
// split, as seg_train and seg_test do, or no class beside them.
func splitFolders(paths map[string][]string) map[string]split {
	tops := map[string]bool{}
	for _, parts := range paths {
		if len(parts) > 0 {
			tops[parts[0]] = true
		}
	}
	splits, families := map[string]split{}, map[string]map[string]split{}
	for top := range tops {
		switch named, rest := splitInName(top); named {
		case noSplit:
		case unlabeledSplit:
			splits[top] = named
		default:
			// Numbers may differ, as in train and test1.
			family := strings.Trim(strings.Join(rest, " "), "0123456789 ")
			if families[family] == nil {
				families[family] = map[string]split{}
			}
			families[family][top] = named
		}
	}
	unlabeled := len(splits)
	for family, members := range families {
		kinds := slices.Compact(slices.Sorted(maps.Values(members)))
		if len(kinds) > 1 || family == "" && len(members)+unlabeled == len(tops) {
			maps.Copy(splits, members)
		}
	}
	if len(splits) > unlabeled { // then train_extra is a split too
		for _, members := range families {
			maps.Copy(splits, members)
		}
	}
	return splits
}

// liftSplits turns class/split into split/class. A class without such folders is for training.
func liftSplits(paths map[string][]string) {
	holdsOut := func(splits map[string]split) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(splits)), split.heldOut)
	}
	inner := map[string][]string{}
	for dir, parts := range paths {
		if len(parts) > 1 {
			inner[dir] = parts[1:]
		}
	}
	splits := splitFolders(inner)
	outer := slices.DeleteFunc(slices.Collect(maps.Values(splitFolders(paths))), func(s split) bool {
		return s == unlabeledSplit
	})
	if len(outer) > 0 || !holdsOut(splits) {
		return
	}
	for dir, parts := range paths {
		own := trainSplit
		if len(parts) > 1 && splits[parts[1]] != noSplit {
			own = splits[parts[1]]
		}
		paths[dir] = append([]string{own.String()}, parts[:min(len(parts), 1)]...)
	}
}
