package recipe

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

type augmentField struct {
	name  string
	value *float64
	most  float64
}

func augmentFields(a *dataset.Augment) []augmentField {
	return []augmentField{{"shift", &a.Shift, 1}, {"rotate", &a.Rotate, 180}, {"stretch", &a.Stretch, 1},
		{"warp", &a.Warp, 1}, {"tint", &a.Tint, 1}, {"erase", &a.Erase, 1}, {"gain", &a.Gain, 5}}
}

func parseAugment(list string) (a dataset.Augment, err error) {
	fields := map[string]augmentField{}
	for _, f := range augmentFields(&a) {
		fields[f.name] = f
	}
	for item := range strings.SplitSeq(strings.ToLower(list), ",") {
		name, text, valued := strings.Cut(item, "=")
		name = strings.TrimSpace(name)
		field, known := fields[name]
		switch {
		case name == "none" && !valued:
		case name == "flip" && !valued:
			a.Flip = true
		case name == "turn" && !valued:
			a.Turn = true
		case !known:
			return a, usage.Errorf(
				"no augmentation %q: give none, default, or a list of shift=, rotate=, stretch=, warp=, tint=, "+
					"erase=, gain=, flip and turn", item)
		default:
			*field.value, err = strconv.ParseFloat(strings.TrimSpace(text), 64)
			if err != nil || !(*field.value >= 0 && *field.value <= field.most) {
				return a, usage.Errorf("the augmentation %s takes a number from 0 to %v, as in %s=%v", name, field.most,
					name, field.most/10)
			}
		}
	}
	return a, nil
}

// formatAugment writes an augmentation as [Choices] takes it.
func formatAugment(a dataset.Augment) string {
	var items []string
	for _, f := range augmentFields(&a) {
		if *f.value != 0 {
			items = append(items, f.name+"="+strconv.FormatFloat(*f.value, 'g', 3, 64))
		}
	}
	if a.Flip {
		items = append(items, "flip")
	}
	if a.Turn {
		items = append(items, "turn")
	}
	return cmp.Or(strings.Join(items, ","), "none")
}

// combine returns a with a share of another augmentation added.
func combine(a, more dataset.Augment, share float64) dataset.Augment {
	for i, f := range augmentFields(&more) {
		*augmentFields(&a)[i].value += share * *f.value
	}
	a.Flip, a.Turn = a.Flip || more.Flip, a.Turn || more.Turn
	return a
}
