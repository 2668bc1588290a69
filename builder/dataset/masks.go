package dataset

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
)

var (
	maskWords = []string{"mask", "masks", "seg", "segmentation", "segmentations", "annotation", "annotations",
		"label", "labels", "gt", "groundtruth", "truth", "trimap", "trimaps"}
	// plainWords are those in which the paths of an image and its mask may differ besides.
	plainWords = []string{"image", "images", "img", "imgs", "photos", "frames", "original", "input", "ground"}
	maskNumber = regexp.MustCompile(`(\d[^/]*mask)[-_ ]?\d+$`) // as in 7_mask_2
)

// withoutMasks drops each image whose path is that of another with one more word such as
// "mask": masks/1.png beside images/1.jpg, or 1_mask.png beside 1.png. The classes mask and no_mask stay.
func (l *loader) withoutMasks(list []*files.File) (kept []*files.File) {
	if !slices.ContainsFunc(list, mayBeMask) {
		return list
	}
	type key struct {
		subject   string
		maskWords int
	}
	keys, present := make([]key, len(list)), map[key]bool{}
	for i, f := range list {
		all := words(maskNumber.ReplaceAllString(strings.TrimSuffix(f.Place(), path.Ext(f.Path)), "$1"))
		all = slices.DeleteFunc(all, func(word string) bool { return slices.Contains(plainWords, word) })
		rest := slices.DeleteFunc(all, func(word string) bool { return slices.Contains(maskWords, word) })
		keys[i] = key{strings.Join(rest, " "), len(all) - len(rest)}
		present[keys[i]] = true
	}
	var masks []*files.File
	for i, f := range list {
		// The word may stand in both the folder and the name.
		if k := keys[i]; present[key{k.subject, k.maskWords - 1}] || present[key{k.subject, k.maskWords - 2}] {
			masks = append(masks, f)
		} else {
			kept = append(kept, f)
		}
	}
	l.noteIgnored(masks, "mask", " of other images")
	return kept
}

func mayBeMask(f *files.File) bool {
	name := strings.ToLower(f.Path)
	return slices.ContainsFunc(maskWords, func(word string) bool { return strings.Contains(name, word) })
}
