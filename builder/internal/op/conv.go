package op

import (
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

func init() { register("Conv", 2, 3, prepareConv).limits("signals and images") }

func prepareConv(c *Call) (Result, error) {
	in, weight := c.In[0].Shape, c.In[1].Shape
	groups := attr(c, "group", 1)
	if len(in) < 3 || len(weight) != len(in) || groups < 1 || groups > in[1] || weight[1]*groups != in[1] ||
		weight[0]%groups != 0 {
		return Result{}, mismatch("the weight", weight, "the input", in)
	}
	if stated := attr(c, "kernel_shape", weight[2:]); !slices.Equal(stated, weight[2:]) {
		return Result{}, mismatch("the kernel", stated, "the weight", weight)
	}
	if bias := c.optional(2); bias != nil && !slices.Equal(bias.Shape, weight[:1]) {
		return Result{}, mismatch("the bias", bias.Shape, "the weight", weight)
	}
	w, err := readWindow(c, weight[2:], false)
	if err != nil {
		return Result{}, err
	}
	c.want(1, ChannelsLast)
	return w.result(weight[0], newConv(c, w.Geometry, weight[0], groups)), nil
}

// conv is a convolution or dense layer with all that it has fused:
//
//	out = clamp(maxPool(scale·(W∗x + b) + shift) + residual)
//
// Its inputs are x, W as one row for each filter, and b.
type conv struct {
	*Env
	patch.Geometry
	output          string
	filters, groups int
	hasBias         bool
	fixed           bool // the weights never change, so they are packed once
	learning        bool // Backward will be called

	scale, shift []float32
	pool         patch.XY
	residual     bool
	clamp        kernel.Range

	scaled, bias []float32 // W and b with scale and shift folded in
	forward      *correlation
	pooling      *pooling
	phases       []phase
}

func newConv(c *Call, g patch.Geometry, filters, groups int) *conv {
	k := &conv{Env: c.Env, Geometry: g, output: c.Node.Output(), filters: filters, groups: groups,
		hasBias: c.optional(2) != nil,
		pool:    patch.One, clamp: kernel.Unbounded}
	k.fixed = c.In[1].Const != nil && (!k.hasBias || c.In[2].Const != nil)
	k.learning = slices.ContainsFunc(c.In, func(v *Value) bool { return v != nil && v.NeedsGrad })
	return k
}

// patchSize returns the number of weights in a filter.
func (c *conv) patchSize() int { return c.Kernel.Area() * c.Channels / c.groups }

func (c *conv) Fuse(next Kernel) bool {
	linear := c.clamp == kernel.Unbounded && c.pool == patch.One && !c.residual
	switch next := next.(type) {
	case *clamp:
		return next.fuseInto(&c.clamp)
	case *channelAffine:
		if linear {
			c.scale, c.shift = next.after(c.scale, c.shift)
		}
		return linear
	case *sum:
		c.residual = c.residual || linear
		return linear
	case *maxPool:
		// Clamping keeps the order of values, so it can wait until after pooling.
		ok := next.tiles() && c.pool == patch.One && !c.residual && c.groups == 1
		if ok {
			c.pool = next.Kernel
		}
		return ok
	}
	return false
}

func (c *conv) Forward(in [][]float32, out []float32) {
	first := c.forward == nil
	if first {
		c.start()
	}
	if !c.fixed {
		c.pack(in)
	} else if first {
		p := Cached(c.Cache, packedKey{c.output, c.forward.tileSide}, func() packedWeights { return c.pack(in) })
		c.forward.panels, c.bias = p.panels, p.bias
		if !c.learning {
			c.scaled = nil
		}
	}
	if c.pooling != nil {
		c.pooling.forward(in[0], out)
		return
	}
	var residual []float32
	if c.residual {
		residual = in[len(in)-1]
	}
	c.forward.run(c.forward.contiguous(out), in[0], c.bias, residual, c.clamp)
}

// start plans the work, once all that will be fused is known.
func (c *conv) start() {
	positions, g := bandPositions, c.Geometry
	if c.pool != patch.One {
		// The result is pooled at once, so it can stay in the first-level cache.
		positions = min(max(6144/c.filters, 64), bandPositions)
	}
	g.Out = patch.XY{Y: g.Out.Y / c.pool.Y * c.pool.Y, X: g.Out.X / c.pool.X * c.pool.X} // whole windows only
	c.forward = newCorrelation(c.Env, g, c.filters, c.groups, c.fixed, positions, c.pool)
	if c.pool != patch.One {
		c.pooling = newPooling(c)
	}
}

type packedKey struct {
	output   string
	tileSide int
}

type packedWeights struct {
	panels []kernel.Panels
	bias   []float32
}

func (c *conv) pack(in [][]float32) packedWeights {
	c.fold(in)
	c.forward.method.setFilters(c.filterView(in))
	return packedWeights{c.forward.panels, c.bias}
}

// fold brings scaled and bias up to date.
func (c *conv) fold(in [][]float32) {
	clear(kernel.Grow(&c.bias, c.filters))
	if c.hasBias {
		copy(c.bias, in[2])
	}
	if c.scale == nil {
		return
	}
	c.scaleFilters(kernel.Grow(&c.scaled, len(in[1])), in[1])
	bias := kernel.Row(c.bias)
	kernel.Affine(kernel.Flat(c.filters), bias, bias, kernel.Row(c.scale), kernel.Row(c.shift), kernel.Unbounded)
}

func (c *conv) scaleFilters(dst, src []float32) {
	n := c.patchSize()
	c.Env.pool.Split(c.filters, func(_, lo, hi int) {
		for f := lo; f < hi; f++ {
			kernel.Scale(dst[f*n:][:n], c.scale[f], src[f*n:])
		}
	})
}

// weights returns the filters that are really applied.
func (c *conv) weights(in [][]float32) []float32 {
	if c.scale != nil {
		return c.scaled
	}
	return in[1]
}

func (c *conv) filterView(in [][]float32) filterView {
	return filterView{data: c.weights(in), stride: c.patchSize(), transposed: true,
		taps: kernel.Strided(c.Kernel.Area(), c.Channels/c.groups), groupStep: c.filters / c.groups * c.patchSize()}
}
