package graph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Input says what a model takes, and how a sample from package dataset
// (pixels in 0..1, or a signal in its own units) becomes that.
type Input struct {
	Name string
	// Shape is one sample's: channels, height, width; or channels, length.
	Shape []int
	// Resizable is set where the graph takes other sizes than Shape too.
	Resizable bool
	// Crop is set where images are cut to Shape around their centre, not stretched.
	Crop bool
	// Signal is set where the values are measurements, not pixels.
	Signal bool
	// Rate is a sound's samples a second, and otherwise 0.
	Rate int `json:",omitempty"`
	// ChannelsLast is set where the graph takes NHWC instead of NCHW.
	ChannelsLast bool
	// Batch is the batch size that the graph was written for, 0 if any.
	Batch int
	// BGR reverses the channels. Mean and Deviation follow the new order.
	BGR bool
	// The graph receives (value × Scale − Mean) / Deviation. A zero Scale
	// means 1. Mean and Deviation hold no value, one, or one for each channel.
	Scale           float32
	Mean, Deviation []float32
}

// Affine returns, for each channel that the graph receives, the factor and the
// offset that make it from a sample's value.
func (in Input) Affine() (scale, shift []float32, err error) {
	if len(in.Shape) == 0 {
		return nil, nil, errors.New("the model's input has no shape")
	}
	channels := max(in.Shape[0], 1)
	for _, values := range [][]float32{in.Mean, in.Deviation} {
		if len(values) > 1 && len(values) != channels {
			return nil, nil, fmt.Errorf("the input has %d channels, but %d means or deviations are given", channels,
				len(values))
		}
	}
	if slices.Contains(in.Deviation, 0) {
		return nil, nil, fmt.Errorf("the input's deviation %v holds a zero", in.Deviation)
	}
	for c := range channels {
		mean, deviation := ofChannel(in.Mean, c, 0), ofChannel(in.Deviation, c, 1)
		scale, shift = append(scale, cmp.Or(in.Scale, 1)/deviation), append(shift, -mean/deviation)
	}
	return scale, shift, nil
}

// Plain reports whether the graph takes samples as they are.
func (in Input) Plain() bool {
	return cmp.Or(in.Scale, 1) == 1 && len(in.Mean)+len(in.Deviation) == 0 && !in.BGR
}

func ofChannel(values []float32, channel int, otherwise float32) float32 {
	if len(values) == 0 {
		return otherwise
	}
	return values[channel%len(values)]
}
