package op

import (
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

// direct correlates by one matrix product of patches and filters for each group.
type direct struct {
	*correlation
	inputs, outputs int // channels of a group
	// depthwise treats groups of one channel as a single channelwise product.
	depthwise     bool
	corners, taps kernel.Offsets
	groups        int
	// summing divides the filters for their gradient.
	summing slicing
}

func newDirect(c *correlation, groups, poolRows int) *direct {
	d := &direct{correlation: c, inputs: c.grid.Channels / groups, outputs: c.filters / groups}
	if d.depthwise = groups > 1 && d.inputs == 1 && d.outputs == 1; d.depthwise {
		d.outputs, groups = c.filters, 1
	}
	d.corners, d.taps, d.groups = c.grid.Corners(patch.One), c.grid.Taps(d.inputs), groups
	d.slicing = slicing{1, c.filters}
	if d.summing = d.slicing; d.inputs == c.grid.Channels {
		weights := d.taps.Len() * kernel.Padded(c.filters)
		work := workload{units: c.grid.Images * c.out.Y / poolRows, positions: poolRows * c.out.X, columns: c.filters,
			weights: weights, preparing: 20 * d.inputs * c.grid.Stride.Area(), reading: readingCost(weights)}
		d.slicing, _ = work.divide(c.pool.Threads())
		work.reading *= 4 // clearing, adding to and totalling the sums
		d.summing, _ = work.divide(c.pool.Threads())
	}
	return d
}

func (d *direct) setFilters(v filterView) {
	d.takePanels(d.groups)
	v.transposed = v.transposed || d.depthwise
	for g := range d.groups {
		d.panels[g].Resize(d.taps.Len(), d.outputs)
		v.pack(d.Env, &d.panels[g], g, d.inputs)
	}
}

func (d *direct) apply(_ *scratch, b patch.Band, result, loaded, bias []float32, clamp *kernel.Range) {
	first, n := d.slice(b.Slice)
	for g := range d.groups {
		filters := d.panels[g].Columns(first, n)
		p := kernel.Product{C: kernel.Rows(result[g*d.outputs+first:], d.filters), A: loaded[g*d.inputs:],
			Rows: d.corners.Head(d.grid.Positions(b)), Cols: d.taps, B: &filters, Range: clamp,
			Channelwise: d.depthwise}
		if bias != nil {
			p.Bias = bias[g*d.outputs+first:]
		}
		p.Run()
	}
}

func (d *direct) addWeightGrad(part int, b patch.Band, loaded, outGrad []float32) {
	positions, panels := d.grid.Positions(b), &d.scratch[part].panels
	first, n := d.summing.slice(b.Slice)
	grad := kernel.Rows(outGrad, d.filters).From((b.Image*d.out.Y+b.Row)*d.out.X, first)
	sums := d.weightSums.of(part, d.taps.Len()*n)
	panels.Resize(positions, n/d.groups)
	for g := range d.groups {
		panels.Pack(0, positions, grad.From(0, g*d.outputs))
		p := kernel.Product{C: kernel.Rows(sums[g*d.outputs:], n), A: loaded[g*d.inputs:],
			Rows: d.taps, Cols: d.corners.Head(positions), B: panels, Add: true, Channelwise: d.depthwise}
		p.Run()
	}
}

// weightGrad writes the gradient of the weights, filter by filter.
func (d *direct) weightGrad(dst, x, outGrad []float32) {
	d.grid.Each(d.pool, d.summing.slices, func(part int, b patch.Band) {
		d.addWeightGrad(part, b, d.grid.Load(b, x, &d.scratch[part].band, 0), outGrad)
	})
	const block = 32 // taps
	taps, blocks := d.taps.Len(), kernel.CeilDiv(d.taps.Len(), block)
	d.pool.Split(d.summing.slices*blocks, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			first, n := d.summing.slice(i / blocks)
			tap := i % blocks * block
			size := kernel.Size{Rows: min(block, taps-tap), Cols: n}
			kernel.Transpose(size, kernel.Rows(dst, taps).From(first, tap),
				d.weightSums.add(i/blocks, d.summing.slices, tap*n, n, size))
		}
	})
	d.weightSums.reset()
}
