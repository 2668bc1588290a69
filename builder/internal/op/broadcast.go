package op

import (
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// arithmetic is an operator on two values that are broadcast against each other.
type arithmetic struct {
	// integers is nil for an operator that takes only floats.
	integers func(a, b int64) int64
	forward  func(s kernel.Size, out, a, b kernel.Matrix)
	// backward adds to b.grad the gradient of one input.
	backward func(input int, b block)
}

// block is a few rows of all that a gradient is computed from.
type block struct {
	kernel.Size
	in                          [2]kernel.Matrix
	out, outGrad, grad, scratch kernel.Matrix
}

// pairwise is the arithmetic of a function that has no vector kernel.
func pairwise(f func(a, b float32) float32, slopes func(a, b, out float32) [2]float32) arithmetic {
	each := func(s kernel.Size, body func(at func(kernel.Matrix) *float32)) {
		var row, col int
		at := func(m kernel.Matrix) *float32 { return &m.Data[row*m.Stride+col] }
		for row = range s.Rows {
			for col = range s.Cols {
				body(at)
			}
		}
	}
	return arithmetic{
		forward: func(s kernel.Size, out, a, b kernel.Matrix) {
			each(s, func(at func(kernel.Matrix) *float32) { *at(out) = f(*at(a), *at(b)) })
		},
		backward: func(input int, b block) {
			each(b.Size, func(at func(kernel.Matrix) *float32) {
				*at(b.grad) += *at(b.outGrad) * slopes(*at(b.in[0]), *at(b.in[1]), *at(b.out))[input]
			})
		},
	}
}

// broadcastShapes returns the shape to which all the given ones broadcast.
func broadcastShapes(shapes ...[]int) ([]int, error) {
	var result []int
	for _, shape := range shapes {
		joined := slices.Concat(ones(len(shape)-len(result)), result)
		for i, d := range shape {
			switch to := &joined[i+len(joined)-len(shape)]; {
			case *to == 1:
				*to = d
			case d != 1 && d != *to:
				return nil, mismatch("one input", result, "another", shape)
			}
		}
		result = joined
	}
	_, err := sizeWithin(result, MaxElements)
	return result, err
}

func (f arithmetic) prepare(c *Call) (Result, error) {
	a, b := c.In[0], c.In[1]
	shape, err := broadcastShapes(a.Shape, b.Shape)
	if err != nil {
		return Result{}, err
	}
	if a.isInteger() && b.isInteger() && f.integers != nil {
		return fill(shape, func(position []int) int64 {
			return f.integers(a.integerAt(position), b.integerAt(position))
		})
	}
	layout := sharedLayout(len(shape), a, b)
	k := &broadcast{Env: c.Env, arithmetic: f}
	var strides [2][]int
	for i, v := range c.In {
		c.needFloats(i)
		padded := slices.Concat(ones(len(shape)-len(v.Shape)), v.Shape)
		if c.Batch != c.Written && (v.Batched && (len(v.Shape) < len(shape) || v.Shape[0] != shape[0]) ||
			!v.Batched && c.In[1-i].Batched && padded[0] != 1) {
			c.mixSamples()
		}
		c.want(i, Plain)
		if len(v.Shape) == len(shape) {
			c.want(i, layout)
		}
		strides[i] = c.Wanted[i].strides(padded)
		for axis, d := range padded {
			if d == 1 {
				strides[i][axis] = 0
			}
		}
	}
	for _, axis := range layout.order(len(shape)) {
		k.addLoop(loop{shape[axis], [2]int{strides[0][axis], strides[1][axis]}})
	}
	for len(k.loops) < 2 {
		k.loops = slices.Insert(k.loops, 0, loop{count: 1})
	}
	return Result{Shape: shape, Layout: layout, Kernel: k}, nil
}

// loop runs over one or more axes of the output, with a step for each input.
type loop struct {
	count int
	step  [2]int
}

// broadcast applies arithmetic to blocks of its two innermost loops.
type broadcast struct {
	*Env
	arithmetic
	loops []loop
}

// addLoop adds an inner loop, merged with the last if both inputs allow it.
func (k *broadcast) addLoop(l loop) {
	last := len(k.loops) - 1
	switch {
	case l.count == 1:
	case last >= 0 && k.loops[last].step == [2]int{l.count * l.step[0], l.count * l.step[1]}:
		k.loops[last] = loop{k.loops[last].count * l.count, l.step}
	default:
		k.loops = append(k.loops, l)
	}
}

// place is where a block lies: in the output, and in each input.
type place struct {
	kernel.Size
	out int
	in  [2]int
}

func (k *broadcast) inner() (rows, cols loop) {
	return k.loops[len(k.loops)-2], k.loops[len(k.loops)-1]
}

// each shares out the blocks. A block is contiguous in the output.
func (k *broadcast) each(outputs int, body func(part int, p place)) {
	const blockFloats = 2048 // a block of every operand fits the first-level cache
	rows, cols := k.inner()
	height, width := max(1, blockFloats/cols.count), min(cols.count, blockFloats)
	down, across := kernel.CeilDiv(rows.count, height), kernel.CeilDiv(cols.count, width)
	k.pool.Split(outputs/(rows.count*cols.count)*down*across, func(part, lo, hi int) {
		for i := lo; i < hi; i++ {
			outer, row, col := i/across/down, i/across%down*height, i%across*width
			p := place{Rows: min(height, rows.count-row), Cols: min(width, cols.count-col),
				out: (outer*rows.count+row)*cols.count + col}
			rest := p.out
			for _, l := range slices.Backward(k.loops) {
				p.in[0], p.in[1], rest = p.in[0]+rest%l.count*l.step[0], p.in[1]+rest%l.count*l.step[1], rest/l.count
			}
			body(part, p)
		}
	})
}

// view returns an input's block where it lies, if its rows are contiguous.
func (k *broadcast) view(p place, input int, data []float32) (m kernel.Matrix, step int) {
	rows, cols := k.inner()
	return kernel.Rows(data[p.in[input]:], rows.step[input]), cols.step[input]
}

// operands returns the inputs' blocks, copied out if their rows are not contiguous.
func (k *broadcast) operands(s *scratch, p place, in [][]float32) (blocks [2]kernel.Matrix) {
	for i, buffer := range []*[]float32{&s.band, &s.tiles} {
		from, step := k.view(p, i, in[i])
		if blocks[i] = from; step == 1 {
			continue
		}
		blocks[i] = kernel.Rows(kernel.Grow(buffer, p.Rows*p.Cols), p.Cols)
		for row := range p.Rows {
			for col := range p.Cols {
				blocks[i].Data[row*p.Cols+col] = from.Data[row*from.Stride+col*step]
			}
		}
	}
	return blocks
}

func (k *broadcast) Forward(in [][]float32, out []float32) {
	k.each(len(out), func(part int, p place) {
		operands := k.operands(&k.scratch[part], p, in)
		k.forward(p.Size, kernel.Rows(out[p.out:], p.Cols), operands[0], operands[1])
	})
}

func (k *broadcast) Backward(in [][]float32, out, outGrad []float32, inGrad [][]float32) {
	for input, grad := range inGrad {
		if grad == nil {
			continue
		}
		// Where blocks share an input's values, each thread sums on its own.
		shared := len(grad) < len(out)
		k.each(len(out), func(part int, p place) {
			s, sums := &k.scratch[part], grad
			if shared {
				sums = k.channelSums.of(part, len(grad))
			}
			rows := func(data []float32) kernel.Matrix { return kernel.Rows(data, p.Cols) }
			b := block{Size: p.Size, in: k.operands(s, p, in), out: rows(out[p.out:]), outGrad: rows(outGrad[p.out:]),
				scratch: rows(kernel.Grow(&s.products, p.Rows*p.Cols))}
			to, step := k.view(p, input, sums)
			direct := step == 1 && (shared || to.Stride == p.Cols || p.Rows == 1)
			if b.grad = to; !direct {
				b.grad = rows(kernel.Grow(&s.gradBand, p.Rows*p.Cols))
			}
			if !direct || !shared {
				clear(b.grad.Data[:p.Rows*p.Cols])
			}
			k.backward(input, b)
			if !direct {
				scatter(p.Size, to, step, b.grad, shared)
			}
		})
		if shared {
			copy(grad, k.channelSums.total(k.Env))
		}
	}
}

// scatter stores or adds src in rows whose values lie step apart.
func scatter(s kernel.Size, dst kernel.Matrix, step int, src kernel.Matrix, add bool) {
	for row := range s.Rows {
		for col, v := range src.Data[row*src.Stride:][:s.Cols] {
			if to := &dst.Data[row*dst.Stride+col*step]; add {
				*to += v
			} else {
				*to = v
			}
		}
	}
}

// chain prepares an operator of any number of inputs, given one of two.
func chain(op string, prepare func(c *Call) (Result, error)) func(c *Call) (Result, error) {
	return func(c *Call) (Result, error) {
		if len(c.In) == 2 {
			return prepare(c)
		}
		out := c.In[0]
		for _, v := range c.In[1:] {
			out = c.apply(op, nil, out, v)
		}
		return same(out)
	}
}
