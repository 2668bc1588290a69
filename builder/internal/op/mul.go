package op

import "github.com/wtaonnx/wtaonnx/internal/kernel"

func init() { register("Mul", 2, 2, prepareMul).integersFrom(0).joining() }

var multiplication = arithmetic{
	integers: func(a, b int64) int64 { return a * b },
	forward:  kernel.Mul,
	backward: func(input int, b block) { kernel.AddProduct(b.Size, b.grad, b.outGrad, b.in[1-input]) },
}

func prepareMul(c *Call) (Result, error) {
	if r, ok := withChannelConstant(c, func(v float32, _ bool) (scale, shift float32) { return v, 0 }); ok {
		return r, nil
	}
	// Exporters spell out a value times its own gate, which is one kernel here.
	for i, x := range c.In {
		switch gate := c.In[1-i].Producer; {
		case !gate.Is("Sigmoid", "HardSigmoid") || gate.Input(0) != c.Node.Inputs[i]:
		case gate.Is("Sigmoid"):
			return same(c.apply("Swish", nil, x))
		case hardSigmoidOf(&Call{Node: gate}) == hardSwishGate:
			return same(c.apply("HardSwish", nil, x))
		}
	}
	return multiplication.prepare(c)
}
