package op

import (
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

func init() { register("Concat", 1, many, prepareConcat).integersFrom(0).joining() }

func prepareConcat(c *Call) (Result, error) {
	axes, err := c.along(attr(c, "axis", 1))
	if err != nil {
		return Result{}, err
	}
	first, axis := c.In[0], axes[0]
	shape := slices.Clone(first.Shape)
	shape[axis] = 0
	var ends []int
	for _, v := range c.In {
		if v.Batched != first.Batched {
			c.mixSamples()
		}
		if len(v.Shape) != len(shape) || !slices.Equal(v.Shape[:axis], shape[:axis]) ||
			!slices.Equal(v.Shape[axis+1:], shape[axis+1:]) {
			return Result{}, mismatch("one input", first.Shape, "another", v.Shape)
		}
		shape[axis] += v.Shape[axis]
		ends = append(ends, shape[axis])
	}
	if c.needIntegers() == nil {
		return fill(shape, func(position []int) int64 {
			i, _ := slices.BinarySearch(ends, position[axis]+1)
			position[axis] -= ends[i] - c.In[i].Shape[axis]
			return c.In[i].integerAt(position)
		})
	}
	layout := sharedLayout(len(shape), c.In...)
	k, stride := &concat{Env: c.Env}, layout.strides(shape)[axis]
	for i, v := range c.In {
		c.needFloats(i)
		c.want(i, layout)
		k.widths, k.width = append(k.widths, v.Shape[axis]*stride), k.width+v.Shape[axis]*stride
	}
	return Result{Shape: shape, Layout: layout, Kernel: k}, nil
}

// concat lays matrices side by side.
type concat struct {
	*Env
	widths []int
	width  int
}

// each visits the parts that are not nil, with their place in the whole.
func (c *concat) each(parts [][]float32, whole []float32, visit func(size kernel.Size, part, place kernel.Matrix)) {
	c.pool.Split(len(whole)/c.width, func(_, lo, hi int) {
		place := kernel.Rows(whole, c.width).From(lo, 0)
		for i, width := range c.widths {
			if parts[i] != nil {
				visit(kernel.Size{Rows: hi - lo, Cols: width}, kernel.Rows(parts[i], width).From(lo, 0), place)
			}
			place = place.From(0, width)
		}
	})
}

func (c *concat) Forward(in [][]float32, out []float32) {
	c.each(in, out, func(size kernel.Size, part, place kernel.Matrix) { kernel.Copy(size, place, part) })
}

func (c *concat) Backward(_ [][]float32, _, outGrad []float32, inGrad [][]float32) {
	c.each(inGrad, outGrad, kernel.Copy)
}
