package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/op"
)

// convertInput plans the step from a data set's samples to the units that the
// model takes, if they differ. It must precede the model's own nodes.
func (p *plan) convertInput() error {
	in := p.model.Input
	channels := in.Shape[0]
	for _, values := range [][]float32{in.Mean, in.Deviation} {
		if len(values) > 1 && len(values) != channels {
			return fmt.Errorf("the input has %d channels, but %d means or deviations are given", channels, len(values))
		}
	}
	if slices.Contains(in.Deviation, 0) {
		return fmt.Errorf("the input's deviation %v holds a zero", in.Deviation)
	}
	scale := cmp.Or(in.Scale, 1)
	if scale == 1 && len(in.Mean)+len(in.Deviation) == 0 && !in.BGR {
		return nil
	}
	c := &conversion{reverse: in.BGR}
	for i := range channels {
		mean, deviation := float32(0), float32(1)
		if len(in.Mean) > 0 {
			mean = in.Mean[i%len(in.Mean)]
		}
		if len(in.Deviation) > 0 {
			deviation = in.Deviation[i%len(in.Deviation)]
		}
		c.scale, c.shift = append(c.scale, scale/deviation), append(c.shift, -mean/deviation)
	}
	p.values[in.Name] = p.addStep("input", op.Result{Shape: p.input.Shape, Layout: p.input.Layout, Kernel: c}, p.input)
	return nil
}

// conversion maps each channel of channels-last samples.
type conversion struct {
	scale, shift []float32
	reverse      bool
}

func (c *conversion) Forward(in [][]float32, out []float32) {
	channels := len(c.scale)
	for to, scale := range c.scale {
		from, shift := to, c.shift[to]
		if c.reverse {
			from = channels - 1 - to
		}
		for pixel := 0; pixel < len(out); pixel += channels {
			out[pixel+to] = in[0][pixel+from]*scale + shift
		}
	}
}

// Backward is never called, as samples have no gradient.
func (*conversion) Backward(_ [][]float32, _, _ []float32, _ [][]float32) {}
