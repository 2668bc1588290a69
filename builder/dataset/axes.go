package dataset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

var layouts = []string{"NHWC", "NCHW", "NHW", "NCL", "NLC"}

// axes is the meaning of an array's row.
type axes struct {
	// shape has the channels first, as a Set's does.
	shape []int
	// channelsFirst is set if the file has them so too.
	channelsFirst bool
}

func axesIn(layout string, row []int) axes {
	switch layout {
	case "NHWC":
		return axes{shape: []int{row[2], row[0], row[1]}}
	case "NHW":
		return axes{shape: []int{1, row[0], row[1]}}
	case "NLC":
		return axes{shape: []int{row[1], row[0]}}
	}
	return axes{shape: slices.Clone(row), channelsFirst: row[0] > 1}
}

// readAxes decides what the axes of a row mean: by the stated layout, else by
// the model's shape, else by their lengths.
func readAxes(row []int, opts Options) (axes, error) {
	if len(row) == 1 {
		if len(opts.Shape) == 3 && opts.Shape[0] == 1 && graph.Size(opts.Shape) == row[0] {
			return axes{shape: slices.Clone(opts.Shape)}, nil // flattened grey images
		}
		return axes{shape: []int{1, row[0]}}, nil
	}
	fitting := slices.DeleteFunc(slices.Clone(layouts), func(layout string) bool { return len(layout) != 1+len(row) })
	if len(fitting) == 0 {
		return axes{}, fmt.Errorf("each sample has the %d axes %s, but may have one to three", len(row),
			graph.FormatShape(row))
	}
	if opts.Layout != "" {
		if !slices.Contains(fitting, opts.Layout) {
			return axes{}, fmt.Errorf("samples of %s do not have the layout %s", graph.FormatShape(row), opts.Layout)
		}
		return axesIn(opts.Layout, row), nil
	}
	candidates := slices.DeleteFunc(slices.Clone(fitting), func(layout string) bool {
		return !slices.Equal(axesIn(layout, row).shape, opts.Shape)
	})
	if len(candidates) == 0 {
		candidates = likelyLayouts(row)
	}
	if len(candidates) == 1 || len(candidates) == 2 && row[0] == 1 && row[len(row)-1] == 1 {
		return axesIn(candidates[0], row), nil
	}
	return axes{}, fmt.Errorf("samples of %s could be %s; say which with --layout", graph.FormatShape(row),
		strings.Join(fitting, " or "))
}

// likelyLayouts takes an axis for channels if it is much shorter than the rest.
func likelyLayouts(row []int) (likely []string) {
	const imageChannels, signalChannels = 4, 16
	if len(row) == 2 {
		short, long := slices.Min(row), slices.Max(row)
		switch {
		case short > 1 && (short > signalChannels || long < 4*short):
			return []string{"NHW"}
		case short == row[0]:
			return []string{"NCL"}
		}
		return []string{"NLC"}
	}
	areChannels := func(c, a, b int) bool { return c <= imageChannels || a == b && c < a || 2*c <= min(a, b) }
	if areChannels(row[2], row[0], row[1]) {
		likely = append(likely, "NHWC")
	}
	if areChannels(row[0], row[1], row[2]) {
		likely = append(likely, "NCHW")
	}
	return likely
}

// toChannelsLast rearranges a sample of the given number of channels.
func toChannelsLast(dst, src []float32, channels int) {
	plane := len(src) / channels
	for c := range channels {
		for i, value := range src[c*plane:][:plane] {
			dst[i*channels+c] = value
		}
	}
}
