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
}

func newDirect(c *correlation, groups int) *direct {
	d := &direct{correlation: c, inputs: c.grid.Channels / groups, outputs: c.filters / groups}
	if d.depthwise = groups > 1 && d.inputs == 1 && d.outputs == 1; d.depthwise {
		d.outputs, groups = c.filters, 1
	}
	d.corners, d.taps, d.groups = c.grid.Corners(patch.One), c.grid.Taps(d.inputs), groups
	return d
}

func (d *direct) setFilters(v filterView) {
	d.takePanels(d.groups)
	v.transposed = v.transposed || d.depthwise
	for g := range d.groups {
		d.panels[g].Resize(d.taps.Len(), d.outputs, d.depthwise)
		v.pack(d.Env, &d.panels[g], g, d.inputs)
	}
}

func (d *direct) apply(_ *scratch, b patch.Band, result, loaded, bias []float32, clamp *kernel.Range) {
	for g := range d.groups {
		p := kernel.Product{C: kernel.Rows(result[g*d.outputs:], d.filters), A: loaded[g*d.inputs:],
			Rows: d.corners.Head(d.grid.Positions(b)), Cols: d.taps, B: &d.panels[g], Range: clamp,
			Channelwise: d.depthwise}
		if bias != nil {
			p.Bias = bias[g*d.outputs:]
		}
		p.Run()
	}
}

func (d *direct) addWeightGrad(part int, b patch.Band, loaded, outGrad []float32) {
	positions, panels := d.grid.Positions(b), &d.scratch[part].panels
	grad := kernel.Rows(outGrad, d.filters).From((b.Image*d.out.Y+b.Row)*d.out.X, 0)
	sums := d.weightSums.of(part, d.taps.Len()*d.filters)
	panels.Resize(positions, d.outputs, d.depthwise)
	for g := range d.groups {
		panels.Pack(0, positions, grad.From(0, g*d.outputs))
		p := kernel.Product{C: kernel.Rows(sums[g*d.outputs:], d.filters), A: loaded[g*d.inputs:],
			Rows: d.taps, Cols: d.corners.Head(positions), B: panels, Add: true, Channelwise: d.depthwise}
		p.Run()
	}
}

// weightGrad writes the gradient of the weights, filter by filter.
func (d *direct) weightGrad(dst, x, outGrad []float32) {
	d.grid.Each(d.pool, func(part int, b patch.Band) {
		d.addWeightGrad(part, b, d.grid.Load(b, x, &d.scratch[part].band, 0), outGrad)
	})
	size := kernel.Size{Rows: d.taps.Len(), Cols: d.filters}
	d.transposeMatrix(size, kernel.Rows(dst, size.Rows), kernel.Rows(d.weightSums.total(d.Env), d.filters))
}
