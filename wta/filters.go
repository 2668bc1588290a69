package wta

import (
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// eachWeight pairs the places of a layer's weights in its tensor and in a Matrix of filters.
func eachWeight(l graph.Layer, visit func(inTensor, inMatrix int)) {
	filters := l.Filters()
	size, taps := len(l.Weight.Floats)/filters, graph.Size(l.Weight.Shape[2:])
	channels, filtersLast := size/taps, l.FiltersLast()
	for f := range filters {
		for i := range size {
			inTensor := f*size + i%channels*taps + i/channels
			if filtersLast {
				inTensor = i*filters + f
			}
			visit(inTensor, f*size+i)
		}
	}
}

func readFilters(l graph.Layer) Matrix {
	filters := linalg.New(l.Filters(), len(l.Weight.Floats)/l.Filters())
	eachWeight(l, func(inTensor, inMatrix int) { filters.Data[inMatrix] = l.Weight.Floats[inTensor] })
	return filters
}

// writeFilters stores filters of unit length at the given norm, which training will keep.
func writeFilters(l graph.Layer, filters Matrix, norm float32) {
	eachWeight(l, func(inTensor, inMatrix int) { l.Weight.Floats[inTensor] = norm * filters.Data[inMatrix] })
	l.Weight.FilterNorm = norm
}
