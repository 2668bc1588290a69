package op

import "github.com/wtaonnx/wtaonnx/internal/kernel"

// slicing is how threads share a product of positions and weights. They divide the positions, and where
// those are few, the weights' columns too: then each reads only a slice of them, and sums only its gradient.
type slicing struct{ slices, columns int }

// workload describes such a product. Its costs are in multiplications.
type workload struct {
	// The positions come in units, each of which goes to one thread.
	units, positions int
	columns, weights int
	// preparing is what every slice spends on a position, and reading what it spends on each of its weights.
	preparing, reading int
}

// divide returns the cheapest slicing, and what it costs a thread.
func (w workload) divide(threads int) (best slicing, least int) {
	panels := kernel.CeilDiv(w.columns, kernel.PanelWidth(w.columns))
	for slices := 1; slices <= min(threads, panels); slices++ {
		own := w.weights * kernel.CeilDiv(panels, slices) / panels
		cost := kernel.CeilDiv(w.units, threads/slices)*w.positions*(own+w.preparing) + w.reading*own
		if slices == 1 || threads%slices == 0 && cost < least {
			best, least = slicing{slices, w.columns}, cost
		}
	}
	return best, least
}

// slice returns the first column of a slice, which starts a panel, and their number.
func (d slicing) slice(i int) (first, n int) {
	width := kernel.PanelWidth(d.columns)
	panels := kernel.CeilDiv(d.columns, width)
	first = i * panels / d.slices * width
	return first, min((i+1)*panels/d.slices*width, d.columns) - first
}

// readingCost returns what it costs to read one of so many weights.
func readingCost(weights int) int {
	if weights > 1<<20 {
		return max(15*kernel.Padded(1)/8, 10) // from beyond the cache, which wide vectors outrun most
	}
	return 10
}

// partials holds one running sum for each thread.
type partials [][]float32

// of returns a thread's n sums, which start at zero.
func (p partials) of(part, n int) []float32 {
	if len(p[part]) == 0 {
		clear(kernel.Grow(&p[part], n))
	}
	return p[part]
}

// add returns a block of one slice's total. It adds the threads' sums always in the same order.
func (p partials) add(slice, slices, start, stride int, size kernel.Size) kernel.Matrix {
	total := kernel.Rows(p[slice][start:], stride)
	for part := slice + slices; part < len(p); part += slices {
		if len(p[part]) > 0 {
			kernel.Accumulate(size, total, kernel.Rows(p[part][start:], stride))
		}
	}
	return total
}

// reset starts the sums afresh.
func (p partials) reset() {
	for i := range p {
		p[i] = p[i][:0]
	}
}

// total adds up sums that have no slices, and resets them. The result lasts until the next call of of.
func (p partials) total(e *Env) []float32 {
	defer p.reset()
	e.pool.SplitFlat(len(p[0]), func(lo, hi int) { p.add(0, 1, lo, 0, kernel.Flat(hi-lo)) })
	return p[0]
}
