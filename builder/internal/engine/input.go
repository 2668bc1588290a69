package engine

import (
	"github.com/wtaonnx/wtaonnx/builder/internal/op"
)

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

// convertInput plans the step from a data set's samples to the units that the
// model takes, if they differ. It must precede the model's own nodes.
func (p *plan) convertInput() error {
	in := p.model.Input
	scale, shift, err := in.Affine()
	if err == nil && !in.Plain() {
		result := op.Result{Shape: p.input.Shape, Layout: p.input.Layout, Kernel: &conversion{scale, shift, in.BGR}}
		p.values[in.Name] = p.addStep("input", result, p.input)
	}
	return err
}
