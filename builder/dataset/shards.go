package dataset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
)

// oneImageEach leaves a WebDataset shard with one image for each key: KEY.jpg,
// and not KEY.seg.png. Other archives stay as they are.
func (l *loader) oneImageEach(archive *files.File, members []*files.File) ([]*files.File, error) {
	if !slices.ContainsFunc(members, func(f *files.File) bool { return f.Class != "" }) {
		return members, nil
	}
	// The plainer a field, the likelier it is the sample.
	rank := func(f *files.File) int {
		field := strings.TrimSuffix(strings.ToLower(f.Path[len(files.SampleKey(f.Path)):]), f.Ext())
		return slices.Index([]string{".rgb", ".input", ".img", ".image", ""}, field)
	}
	chosen := map[string]*files.File{}
	for _, f := range members {
		if key := files.SampleKey(f.Path); isMedia(f) && (chosen[key] == nil || rank(f) > rank(chosen[key])) {
			chosen[key] = f
		}
	}
	var kept, others []*files.File
	for _, f := range members {
		switch sample := chosen[files.SampleKey(f.Path)]; {
		case !isMedia(f) || f == sample:
			kept = append(kept, f)
		case rank(f) == rank(sample):
			return nil, fmt.Errorf("%s: either %s or %s could be the sample: keep one image for each key",
				archive.Name(), sample.Path, f.Path)
		default:
			others = append(others, f)
		}
	}
	l.noteIgnored(others, "further image", " with the key of a sample")
	return kept, nil
}
