package op

import (
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

// window is where a convolution or pooling lays its kernel on the input.
// A signal counts as an image one pixel high.
type window struct {
	patch.Geometry
	// padEnd is the padding that the node asks for below and to the right.
	padEnd patch.XY
	axes   int
}

// readWindow reads the attributes that convolution and pooling share.
func readWindow(c *Call, taps []int, ceil bool) (window, error) {
	shape := c.In[0].Shape
	axes := len(shape) - 2
	if axes != 1 && axes != 2 {
		return window{}, fmt.Errorf("an input of shape %s is %w: only signals and images are", graph.FormatShape(shape),
			ErrUnsupported)
	}
	ones := slices.Repeat([]int{1}, axes)
	strides, dilations := attr(c, "strides", ones), attr(c, "dilations", ones)
	pads, autoPad := slices.Clone(attr(c, "pads", make([]int, 2*axes))), attr(c, "auto_pad", "NOTSET")
	if len(taps) != axes || len(strides) != axes || len(dilations) != axes || len(pads) != 2*axes {
		return window{}, mismatch("the kernel", taps, "the input", shape[1:])
	}
	const limit = 1 << 24 // keeps the arithmetic below from overflowing
	if all := slices.Concat(taps, strides, dilations); slices.Min(all) < 1 || slices.Min(pads) < 0 ||
		slices.Max(append(all, pads...)) > limit {
		return window{}, fmt.Errorf("kernel %v, strides %v, dilations %v or pads %v are out of range", taps, strides,
			dilations, pads)
	}
	out := make([]int, axes)
	for i, in := range shape[2:] {
		span := (taps[i]-1)*dilations[i] + 1
		same := max(0, (kernel.CeilDiv(in, strides[i])-1)*strides[i]+span-in)
		switch autoPad {
		case "NOTSET", "":
		case "VALID":
			pads[i], pads[axes+i], ceil = 0, 0, false
		case "SAME_UPPER":
			pads[i], pads[axes+i], ceil = same/2, same-same/2, false
		case "SAME_LOWER":
			pads[i], pads[axes+i], ceil = same-same/2, same/2, false
		default:
			return window{}, fmt.Errorf("attribute \"auto_pad\" = %q is %w", autoPad, ErrUnsupported)
		}
		room := in + pads[i] + pads[axes+i] - span
		// Rounding up adds a window only if it starts before the end padding.
		if extra := room + strides[i] - 1; ceil && extra >= 0 && extra/strides[i]*strides[i] < in+pads[i] {
			room = extra
		}
		if room < 0 {
			return window{}, mismatch("the kernel", taps, "the input", shape[1:])
		}
		out[i] = room/strides[i] + 1
	}
	c.want(0, ChannelsLast)
	return window{patch.Geometry{
		Images: shape[0], Channels: shape[1], In: xy(shape[2:], 1), Out: xy(out, 1),
		Kernel: xy(taps, 1), Dilation: xy(dilations, 1), Stride: xy(strides, 1), Pad: xy(pads[:axes], 0),
	}, xy(pads[axes:], 0), axes}, nil
}

func xy(v []int, height int) patch.XY {
	if len(v) == 1 {
		return patch.XY{Y: height, X: v[0]}
	}
	return patch.XY{Y: v[0], X: v[1]}
}

// pointwise is the geometry in which each pixel is its own window.
func pointwise(images, channels int, size patch.XY) patch.Geometry {
	return patch.Geometry{Images: images, Channels: channels, In: size, Out: size, Kernel: patch.One,
		Dilation: patch.One, Stride: patch.One}
}

// result describes an output with one pixel for each window position.
func (w window) result(channels int, k Kernel) Result {
	shape := []int{w.Images, channels, w.Out.Y, w.Out.X}
	if w.axes == 1 {
		shape = slices.Delete(shape, 2, 3)
	}
	return Result{Shape: shape, Layout: ChannelsLast, Kernel: k}
}

// Windows returns how a convolution or dense layer's kernel reads its input.
func Windows(k Kernel) (g patch.Geometry, groups int, ok bool) {
	c, ok := k.(*conv)
	if !ok {
		return g, 0, false
	}
	return c.Geometry, c.groups, true
}
