package op

import (
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

func init() {
	register("AveragePool", 1, 1, func(c *Call) (Result, error) {
		w, err := readWindow(c, attr[[]int](c, "kernel_shape", nil), attr(c, "ceil_mode", 0) != 0)
		return w.result(w.Channels, &averagePool{Env: c.Env, window: w,
			countPads: attr(c, "count_include_pad", 0) != 0}), err
	}).limits("signals and images")
}

// averagePool takes means down the windows' rows, and then across their columns.
type averagePool struct {
	*Env
	window
	countPads bool
	// before, unless it is nil, is applied to each value as it is read.
	before *channelAffine

	down, across []extent
	// columns takes a row of pixels to its means, and shares takes their gradients back.
	columns, shares kernel.Sparse
	pixels          kernel.Offsets
	pixel           kernel.Footprint
}

// extent is the part of a window that lies in the image, along one axis.
type extent struct {
	first, taps int
	weight      float32
}

// tapsWithin returns the first of a window's taps along one axis that lies in
// low..high, and how many do.
func tapsWithin(start, taps, dilation, low, high int) (first, count int) {
	skipped := kernel.CeilDiv(max(0, low-start), dilation)
	return start + skipped*dilation, max(0, min(taps, kernel.CeilDiv(high-start, dilation))-skipped)
}

func (p *averagePool) extents(axis func(patch.XY) int) []extent {
	all, taps, dilation := make([]extent, axis(p.Out)), axis(p.Kernel), axis(p.Dilation)
	for i := range all {
		start := i*axis(p.Stride) - axis(p.Pad)
		first, within := tapsWithin(start, taps, dilation, 0, axis(p.In))
		counted := within
		if p.countPads && p.Opset < 19 { // until then ONNX Runtime also counts what ceil_mode adds
			counted = taps
		} else if p.countPads {
			_, counted = tapsWithin(start, taps, dilation, start, axis(p.In)+axis(p.padEnd))
		}
		all[i] = extent{min(first, axis(p.In)-1), within, 1 / float32(max(1, counted))}
	}
	return all
}

func (p *averagePool) start() {
	p.down, p.across = p.extents(func(s patch.XY) int { return s.Y }), p.extents(func(s patch.XY) int { return s.X })
	entries, shares := make([][]kernel.Entry, p.Out.X), make([][]kernel.Entry, p.In.X)
	for x, e := range p.across {
		for tap := range e.taps {
			column := e.first + tap*p.Dilation.X
			entries[x] = append(entries[x], kernel.Entry{Offset: column * p.Channels, Value: e.weight})
			shares[column] = append(shares[column], kernel.Entry{Offset: x * p.Channels, Value: e.weight})
		}
	}
	p.columns, p.shares = kernel.NewSparse(entries), kernel.NewSparse(shares)
	p.pixels = kernel.Strided(max(p.In.X, p.Out.X), p.Channels)
	p.pixel = kernel.NewFootprint(origin, origin, p.Channels)
}

// covered returns the rows of images that a row of windows covers, counted through all images.
func (p *averagePool) covered(images []float32, y int) (kernel.Size, kernel.Matrix, float32) {
	e, width := p.down[y%p.Out.Y], p.In.X*p.Channels
	return kernel.Size{Rows: e.taps, Cols: width},
		kernel.Rows(images[(y/p.Out.Y*p.In.Y+e.first)*width:], p.Dilation.Y*width), e.weight
}

func (p *averagePool) Forward(in [][]float32, out []float32) {
	if p.down == nil {
		p.start()
	}
	p.pool.Split(p.Images*p.Out.Y, func(part, lo, hi int) {
		// Gathering touches the floats after its own, which in out may be another thread's.
		s := &p.scratch[part]
		means := kernel.Grow(&s.result, p.Out.X*p.Channels)
		for y := lo; y < hi; y++ {
			size, rows, weight := p.covered(in[0], y)
			sums := rows.Data
			if size.Rows != 1 || p.before != nil {
				sums = kernel.Grow(&s.band, size.Cols)
				p.sumRows(size, sums, rows)
			}
			clear(means)
			p.columns.Gather(means, p.pixels, sums, p.pixel)
			kernel.Scale(out[y*len(means):][:len(means)], weight, means)
		}
	})
}

func (p *averagePool) sumRows(size kernel.Size, sums []float32, rows kernel.Matrix) {
	clear(sums)
	// A few pixels at a time, so that only the rows come from beyond the first-level cache.
	for col, step := 0, max(512/p.Channels, 1)*p.Channels; col < size.Cols; col += step {
		block, to := kernel.Size{Rows: size.Rows, Cols: min(step, size.Cols-col)}, kernel.Row(sums[col:])
		if a := p.before; a != nil {
			kernel.AddAffine(block, to, rows.From(0, col), kernel.Row(a.scaleRow), kernel.Row(a.shiftRow), a.clamp)
		} else {
			kernel.Accumulate(block, to, rows.From(0, col))
		}
	}
}

func (p *averagePool) Backward(_ [][]float32, _, outGrad []float32, inGrad [][]float32) {
	image := p.In.Area() * p.Channels
	p.pool.Split(p.Images, func(part, lo, hi int) {
		s := &p.scratch[part]
		grad, sums := kernel.Grow(&s.result, p.Out.X*p.Channels), kernel.Grow(&s.band, p.In.X*p.Channels)
		for y := lo * p.Out.Y; y < hi*p.Out.Y; y++ {
			if y%p.Out.Y == 0 {
				clear(inGrad[0][y/p.Out.Y*image:][:image])
			}
			size, rows, weight := p.covered(inGrad[0], y)
			kernel.Scale(grad, weight, outGrad[y*len(grad):])
			clear(sums)
			p.shares.Gather(sums, p.pixels, grad, p.pixel)
			kernel.Accumulate(size, rows, kernel.Row(sums))
		}
	})
}
