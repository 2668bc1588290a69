package builder

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// Layer is one of this package's layer types.
type Layer interface{ addTo(d *draft) error }

// Same, as a padding, keeps the size of the input at stride 1.
const Same = -1

// Conv is a convolution over an image or along a signal.
type Conv struct {
	Filters int
	// Kernel is the filters' side. KernelWidth, if set, makes it their height.
	Kernel, KernelWidth int
	// Stride is 1 by default.
	Stride int
	// Padding is the zeros on every side, or Same.
	Padding int
	// NoBias suits a layer that a BatchNorm follows.
	NoBias bool
}

func (c Conv) addTo(d *draft) error {
	name := d.name("conv")
	attrs, err := d.window(name, c.Kernel, cmp.Or(c.KernelWidth, c.Kernel), cmp.Or(c.Stride, 1), c.Padding)
	if err != nil {
		return err
	}
	return d.addLayer(name, "Conv", attrs, !c.NoBias,
		append([]int{c.Filters, d.shape[0]}, attrs["kernel_shape"].([]int)...)...)
}

// window returns the attributes that convolution and pooling share.
func (d *draft) window(name string, height, width, stride, padding int) (graph.Attrs, error) {
	if len(d.shape) < 2 {
		return nil, fmt.Errorf("%s: a kernel of shape %d×%d does not fit the flat input of shape %d", name, height,
			width, d.shape[0])
	}
	kernel := []int{height, width}[3-len(d.shape):]
	pads := slices.Repeat([]int{padding}, 2*len(kernel))
	if padding == Same {
		for i, side := range kernel {
			pads[i], pads[len(kernel)+i] = (side-1)/2, side/2
		}
	}
	return graph.Attrs{"kernel_shape": kernel, "strides": slices.Repeat([]int{stride}, len(kernel)), "pads": pads}, nil
}

// MaxPool keeps the largest value in each window.
type MaxPool struct {
	Size int
	// Stride is Size by default.
	Stride, Padding int
}

func (p MaxPool) addTo(d *draft) error { return p.addAs(d, "MaxPool") }

func (p MaxPool) addAs(d *draft, op string) error {
	name := d.name("pool")
	if p.Size > 0 && p.Padding >= p.Size {
		return fmt.Errorf("%s: the padding %d must be less than the size %d", name, p.Padding, p.Size)
	}
	attrs, err := d.window(name, p.Size, p.Size, cmp.Or(p.Stride, p.Size), p.Padding)
	if err != nil {
		return err
	}
	return d.add(name, op, attrs)
}

// AveragePool takes the mean of each window, not counting padding.
type AveragePool MaxPool

func (p AveragePool) addTo(d *draft) error { return MaxPool(p).addAs(d, "AveragePool") }

// GlobalPool takes each channel's mean over all positions.
type GlobalPool struct{}

func (GlobalPool) addTo(d *draft) error { return d.add(d.name("pool"), "GlobalAveragePool", nil) }

// ReLU sets negative values to zero.
type ReLU struct{}

func (ReLU) addTo(d *draft) error { return d.add(d.name("relu"), "Relu", nil) }

// BatchNorm normalises each channel, then learns its scale and shift.
type BatchNorm struct{}

func (BatchNorm) addTo(d *draft) error {
	name, channels := d.name("norm"), d.shape[0]
	return d.add(name, "BatchNormalization", graph.Attrs{"epsilon": float32(1e-5), "momentum": float32(0.9)},
		d.filled(name+".scale", graph.Parameter, 1, channels), d.filled(name+".shift", graph.Parameter, 0, channels),
		d.filled(name+".mean", graph.Statistic, 0, channels), d.filled(name+".variance", graph.Statistic, 1, channels))
}

// Standardize subtracts a fixed mean from each channel and divides by a fixed
// deviation. It suits signals, whose units are arbitrary.
type Standardize struct{ Mean, Deviation []float32 }

func (s Standardize) addTo(d *draft) error {
	name, channels := d.name("standardize"), d.shape[0]
	if len(s.Mean) != channels || len(s.Deviation) != channels || slices.Min(s.Deviation) <= 0 {
		return fmt.Errorf("%s: the input of shape %s needs %d means and positive deviations, not %v and %v",
			name, graph.FormatShape(d.shape), channels, s.Mean, s.Deviation)
	}
	shape := append([]int{channels}, slices.Repeat([]int{1}, len(d.shape)-1)...)
	shift, scale := graph.NewTensor(graph.Constant, shape...), graph.NewTensor(graph.Constant, shape...)
	for i := range channels {
		shift.Floats[i], scale.Floats[i] = -s.Mean[i], 1/s.Deviation[i]
	}
	d.model.Tensors[name+".shift"], d.model.Tensors[name+".scale"] = shift, scale
	d.append(name+".add", "Add", nil, name+".shift")
	d.append(name+".mul", "Mul", nil, name+".scale")
	return nil
}

// Dropout zeroes a random share of its input during training.
type Dropout struct{ Ratio float32 }

func (p Dropout) addTo(d *draft) error {
	name := d.name("dropout")
	return d.add(name, "Dropout", nil, d.filled(name+".ratio", graph.Constant, p.Ratio))
}

// Flatten makes each sample a vector.
type Flatten struct{}

func (Flatten) addTo(d *draft) error {
	return d.add(d.name("flatten"), "Flatten", graph.Attrs{"axis": 1})
}

// Dense is a fully connected layer. It flattens its input if need be.
type Dense struct {
	// Units is the number of classes by default.
	Units int
}

func (l Dense) addTo(d *draft) error {
	if len(d.shape) > 1 {
		if err := (Flatten{}).addTo(d); err != nil {
			return err
		}
	}
	return d.addLayer(d.name("dense"), "Gemm", graph.Attrs{"transB": 1}, true, cmp.Or(l.Units, len(d.model.Classes)),
		d.shape[0])
}

// Residual adds the outputs of two lists of layers that get the same input.
// An empty Shortcut passes it on unchanged.
type Residual struct{ Body, Shortcut []Layer }

func (r Residual) addTo(d *draft) error {
	input, inputShape := d.model.Output, d.shape
	if err := d.addAll(r.Shortcut); err != nil {
		return err
	}
	shortcut, shortcutShape := d.model.Output, d.shape
	d.model.Output, d.shape = input, inputShape
	if err := d.addAll(r.Body); err != nil {
		return err
	}
	name := d.name("join")
	if !slices.Equal(d.shape, shortcutShape) {
		return fmt.Errorf("%s: the body of shape %s does not fit the shortcut of shape %s",
			name, graph.FormatShape(d.shape), graph.FormatShape(shortcutShape))
	}
	d.append(name, "Add", nil, shortcut)
	return nil
}
