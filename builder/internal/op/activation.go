package op

// activation applies a function to each value.
type activation struct {
	*Env
	function
}

// function is a [kernel.Activation] or a scalarFunction.
type function interface {
	Apply(dst, x []float32)
	Grad(dst, g, x []float32)
}

func (c *Call) activate(f function) (Result, error) { return c.like(0, &activation{c.Env, f}), nil }

func (a *activation) Forward(in [][]float32, out []float32) {
	a.pool.SplitFlat(len(out), func(lo, hi int) { a.Apply(out[lo:hi], in[0][lo:]) })
}

func (a *activation) Backward(in [][]float32, _, outGrad []float32, inGrad [][]float32) {
	a.pool.SplitFlat(len(outGrad), func(lo, hi int) { a.Grad(inGrad[0][lo:hi], outGrad[lo:], in[0][lo:]) })
}

// scalarFunction is a function too rare in CNNs to have a vector kernel.
type scalarFunction struct{ value, slope func(x float64) float64 }

func (f scalarFunction) prepare(c *Call) (Result, error) { return c.activate(f) }

func (f scalarFunction) Apply(dst, x []float32) {
	for i := range dst {
		dst[i] = float32(f.value(float64(x[i])))
	}
}

func (f scalarFunction) Grad(dst, g, x []float32) {
	for i := range dst {
		dst[i] = g[i] * float32(f.slope(float64(x[i])))
	}
}

func level(float64) float64 { return 0 }
