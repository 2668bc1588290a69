package op

import (
	"cmp"
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// pick says what one axis of a result takes from the input: for each of size
// positions, an index along the input's axis, or −1 for the filler.
type pick struct {
	axis, size int
	// index is nil where the axis is taken as it is.
	index func(i int) int
}

func (p pick) at(i int) int {
	if p.index == nil {
		return i
	}
	return p.index(i)
}

// wholeAxes returns the picks that change nothing.
func wholeAxes(shape []int) []pick {
	picks := make([]pick, len(shape))
	for axis, d := range shape {
		picks[axis] = pick{axis: axis, size: d}
	}
	return picks
}

// selected prepares an operator that only chooses among its first input's
// values, axis by axis. The result keeps the input's layout.
func (c *Call) selected(picks []pick, filler float32) (Result, error) {
	x, shape := c.In[0], make([]int, len(picks))
	for axis, p := range picks {
		shape[axis] = p.size
	}
	size, err := sizeWithin(shape, MaxElements)
	if err = cmp.Or(c.err, err); err != nil {
		return Result{}, err
	}
	if len(picks) == 0 {
		return same(x)
	}
	if first := picks[0]; x.Batched && (first.axis != 0 || first.index != nil) {
		c.mixSamples()
	}
	if x.isInteger() && (size == 0 || len(x.Const.Ints) > 0) {
		from := make([]int, len(picks))
		return fill(shape, func(position []int) int64 {
			for axis, p := range picks {
				if from[p.axis] = p.at(position[axis]); from[p.axis] < 0 {
					return int64(filler)
				}
			}
			return x.integerAt(from)
		})
	}
	c.needFloats(0)
	if size == 0 {
		c.fail("an empty result is %w", ErrUnsupported)
	}
	s := &selection{Env: c.Env, strides: x.Layout.strides(x.Shape), filler: filler}
	for _, axis := range x.Layout.order(len(picks)) {
		s.picks = append(s.picks, picks[axis])
	}
	return Result{Shape: shape, Layout: x.Layout, Kernel: s}, nil
}

// run is values that are neighbours in both the input and the output.
type run struct{ from, length int } // from is −1 for the filler

// selection copies the same runs from each of many starts in its input.
type selection struct {
	*Env
	picks   []pick // in the order of the output's memory
	strides []int
	filler  float32

	starts, runs []run
}

// spread repeats runs for each position of an outer axis.
func (s *selection) spread(p pick, inner []run, merge bool) (runs []run) {
	for i := range p.size {
		index := p.at(i)
		for _, r := range inner {
			if index < 0 || r.from < 0 {
				r.from = -1
			} else {
				r.from += index * s.strides[p.axis]
			}
			if last := len(runs) - 1; merge && last >= 0 && runs[last].continuedBy(r) {
				runs[last].length += r.length
			} else {
				runs = append(runs, r)
			}
		}
	}
	return runs
}

func (r run) continuedBy(next run) bool {
	return r.from < 0 && next.from < 0 || r.from >= 0 && next.from == r.from+r.length
}

func (s *selection) plan() {
	const enough = 1024 // values for each start
	s.starts, s.runs = []run{{0, 1}}, []run{{0, 1}}
	length := 1
	for i, p := range slices.Backward(s.picks) {
		if length < enough && i > 0 {
			s.runs, length = s.spread(p, s.runs, true), length*p.size
		} else {
			s.starts = s.spread(p, s.starts, false)
		}
	}
}

// each visits the runs of some starts. It passes a nil input for the filler.
func (s *selection) each(lo, hi int, in, out []float32, visit func(in, out []float32)) {
	out = out[lo*(len(out)/len(s.starts)):]
	for _, start := range s.starts[lo:hi] {
		for _, r := range s.runs {
			var from []float32
			if start.from >= 0 && r.from >= 0 {
				from = in[start.from+r.from:][:r.length]
			}
			visit(from, out[:r.length])
			out = out[r.length:]
		}
	}
}

func (s *selection) Forward(in [][]float32, out []float32) {
	if s.starts == nil {
		s.plan()
	}
	s.pool.Split(len(s.starts), func(_, lo, hi int) {
		s.each(lo, hi, in[0], out, func(in, out []float32) {
			for i := copy(out, in); i < len(out); i++ {
				out[i] = s.filler
			}
		})
	})
}

func (s *selection) Backward(_ [][]float32, _, outGrad []float32, inGrad [][]float32) {
	s.pool.SplitFlat(len(inGrad[0]), func(lo, hi int) { clear(inGrad[0][lo:hi]) })
	// Threads can share only an axis that takes no value twice.
	parts := 1
	if s.picks[0].index == nil {
		parts = s.picks[0].size
	}
	s.pool.Split(parts, func(_, lo, hi int) {
		s.each(lo*len(s.starts)/parts, hi*len(s.starts)/parts, inGrad[0], outGrad, func(sums, grad []float32) {
			const worthACall = 16
			if len(sums) >= worthACall {
				kernel.Accumulate(kernel.Flat(len(sums)), kernel.Row(sums), kernel.Row(grad))
				return
			}
			for i := range sums {
				sums[i] += grad[i]
			}
		})
	})
}
