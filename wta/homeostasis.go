package wta

import (
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// homeostasis is the biases of hidden units. They keep each unit active for a
// small share of the patches, which makes units specialise, and lets none die.
type homeostasis struct {
	bias []float32
	// share is of the patches that a unit is active for.
	share float32
}

// newHomeostasis has a patch activate about one unit in twenty, and fewer where
// there are more units than it has values.
func newHomeostasis(filters Matrix) *homeostasis {
	return &homeostasis{share: 0.05 * min(1, float32(filters.Cols)/float32(filters.Rows))}
}

// adapt moves each bias towards the one that suits this batch of responses.
func (h *homeostasis) adapt(responses Matrix) {
	if h.bias == nil {
		h.start(responses)
	}
	const rate = 0.05
	active := make([]int, responses.Cols)
	for i := range responses.Rows {
		for f, u := range responses.Row(i) {
			if u+h.bias[f] > 0 {
				active[f]++
			}
		}
	}
	for f, n := range active {
		h.bias[f] += rate * max(1-float32(n)/(h.share*float32(responses.Rows)), -4)
	}
}

// start takes the biases from quantiles, so that a single step is already sound.
func (h *homeostasis) start(responses Matrix) {
	h.bias = kernel.Alloc[float32](responses.Cols)
	column := make([]float32, responses.Rows)
	for f := range h.bias {
		for i := range column {
			column[i] = -responses.Row(i)[f]
		}
		slices.Sort(column)
		h.bias[f] = column[int(h.share*float32(len(column)))]
	}
}

// decay adds weight decay to a step on n patches. It clears the directions in
// which patches hardly vary, where nothing else would correct a filter.
func (h *homeostasis) decay(towards, filters Matrix, n int) {
	kernel.Blend(towards.Data, 1, towards.Data, -h.share*float32(n), filters.Data)
}
