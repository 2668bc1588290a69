package op

import "math"

func init() { register("Round", 1, 1, func(c *Call) (Result, error) { return c.activate(rounding{}) }) }

// rounding is no scalarFunction, as it runs on every value of a quantised model.
type rounding struct{}

func (rounding) Apply(dst, x []float32) {
	for i, v := range x[:len(dst)] {
		dst[i] = float32(math.RoundToEven(float64(v)))
	}
}

func (rounding) Grad(dst, _, _ []float32) { clear(dst) }
