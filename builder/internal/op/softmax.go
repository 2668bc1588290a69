package op

import (
	"math"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func init() {
	register("Softmax", 1, 1, func(c *Call) (Result, error) { return prepareSoftmax(c, false) })
}

func prepareSoftmax(c *Call, log bool) (Result, error) {
	// Before opset 13, the axis and all after it count as one.
	joined, axis := c.Opset < 13, -1
	if joined {
		axis = 1
	}
	axes, err := c.along(attr(c, "axis", axis))
	if err != nil {
		return Result{}, err
	}
	rest := c.In[0].Shape[axes[0]:]
	k := &softmax{c.Env, rest[0], graph.Size(rest[1:]), log}
	if joined {
		k.count, k.step = k.count*k.step, 1
	}
	c.want(0, Plain)
	return c.like(0, k), nil
}

// softmax normalises groups of count values that lie step apart.
type softmax struct {
	*Env
	count, step int
	log         bool
}

func (s *softmax) each(values int, body func(first, end int)) {
	s.pool.Split(values/s.count, func(_, lo, hi int) {
		for group := lo; group < hi; group++ {
			first := group/s.step*s.step*s.count + group%s.step
			body(first, first+s.count*s.step)
		}
	})
}

func (s *softmax) Forward(in [][]float32, out []float32) {
	x := in[0]
	s.each(len(out), func(first, end int) {
		highest, sum := x[first], 0.0
		for i := first; i < end; i += s.step {
			highest = max(highest, x[i])
		}
		for i := first; i < end; i += s.step {
			out[i] = float32(math.Exp(float64(x[i] - highest)))
			sum += float64(out[i])
		}
		logSum := float32(math.Log(sum))
		for i := first; i < end; i += s.step {
			if out[i] /= float32(sum); s.log {
				out[i] = x[i] - highest - logSum
			}
		}
	})
}

func (s *softmax) Backward(_ [][]float32, out, outGrad []float32, inGrad [][]float32) {
	s.each(len(out), func(first, end int) {
		var sum, weighted float32
		for i := first; i < end; i += s.step {
			sum, weighted = sum+outGrad[i], weighted+outGrad[i]*out[i]
		}
		for i := first; i < end; i += s.step {
			if inGrad[0][i] = out[i] * (outGrad[i] - weighted); s.log {
				inGrad[0][i] = outGrad[i] - sum*float32(math.Exp(float64(out[i])))
			}
		}
	})
}
