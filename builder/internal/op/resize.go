package op

import (
	"fmt"
	"math"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func init() {
	register("Resize", 1, 4,
		prepareResize).integersFrom(1).limits("nearest and linear; no `antialias`, cropping or kept aspect ratio")
}

// coordinates maps a position among out to one among in, at the given scale. It
// rounds as ONNX Runtime and PyTorch do, since that decides which pixel is nearest.
var coordinates = map[string]func(i, in, out, scale float32) float32{
	"asymmetric":           func(i, _, _, scale float32) float32 { return i / scale },
	"half_pixel":           func(i, _, _, scale float32) float32 { return (i+0.5)/scale - 0.5 },
	"tf_half_pixel_for_nn": func(i, _, _, scale float32) float32 { return (i + 0.5) / scale },
	"align_corners":        func(i, in, out, _ float32) float32 { return i * (in - 1) / max(out-1, 1) },
	"pytorch_half_pixel":   func(i, _, out, scale float32) float32 { return ((i+0.5)/scale - 0.5) * min(out-1, 1) },
}

var roundings = map[string]func(x float64) float64{
	"floor": math.Floor, "ceil": math.Ceil,
	"round_prefer_floor": func(x float64) float64 { return math.Ceil(x - 0.5) },
	"round_prefer_ceil":  func(x float64) float64 { return math.Floor(x + 0.5) },
}

func prepareResize(c *Call) (Result, error) {
	if c.Opset < 11 {
		return prepareUpsample(c)
	}
	attr(c, "cubic_coeff_a", float32(0))       // these concern only
	attr(c, "extrapolation_value", float32(0)) // modes that are refused
	only(c, "exclude_outside", 0)
	only(c, "antialias", 0)
	only(c, "keep_aspect_ratio_policy", "stretch")
	rank := len(c.In[0].Shape)
	return c.resized(c.axes(rank, attr(c, "axes", sequence(0, rank))...), c.scales(2), c.list(3, ""),
		choice(c, "coordinate_transformation_mode", "half_pixel", coordinates),
		choice(c, "nearest_mode", "round_prefer_floor", roundings))
}

// choice returns the option that an attribute names.
func choice[T any](c *Call, name, fallback string, options map[string]T) T {
	chosen := attr(c, name, fallback)
	option, ok := options[chosen]
	if !ok {
		c.fail("attribute %q = %q is %w", name, chosen, ErrUnsupported)
	}
	return option
}

func (c *Call) scales(i int) []float32 {
	v := c.optional(i)
	if v == nil {
		return attr[[]float32](c, "scales", nil)
	}
	if v.Const == nil {
		c.fail("input %q is not constant, which is %w", c.Node.Inputs[i], ErrUnsupported)
		return nil
	}
	return v.Const.Floats
}

// resized resamples one axis after another, to either sizes or scales.
func (c *Call) resized(axes []int, scales []float32, sizes []int, coordinate func(i, in, out, scale float32) float32,
	round func(float64) float64) (Result, error) {
	x, linear := c.In[0], choice(c, "mode", "nearest", map[string]bool{"nearest": false, "linear": true})
	if len(scales)+len(sizes) != len(axes) || len(scales)*len(sizes) != 0 || c.err != nil {
		return Result{}, fmt.Errorf("it needs either a scale or a size for each of %d axes", len(axes))
	}
	for i, axis := range axes {
		in := float64(c.written(x)[axis])
		var out, scale float64
		if len(sizes) > 0 {
			out, scale = float64(sizes[i]), float64(sizes[i])/in
		} else {
			out, scale = math.Floor(float64(float32(in)*scales[i])), float64(scales[i])
		}
		const longest = 1 << 20
		if !(out >= 1 && out <= longest) {
			return Result{}, fmt.Errorf("the size %v is not from 1 to %d", out, longest)
		}
		if math.Abs(in*scale-out) > 1e-4 && c.Node.Attrs["coordinate_transformation_mode"] == "align_corners" {
			return Result{}, fmt.Errorf(
				"\"align_corners\" with a scale that gives no whole size, on which runtimes disagree, is %w",
				ErrUnsupported)
		}
		if scale == 1 {
			continue
		}
		take := func(round func(float64) float64) (taken *Value, fractions []float32) {
			indices := make([]int, int(out))
			for j := range indices {
				position := min(max(float64(coordinate(float32(j), float32(in), float32(out), float32(scale))), 0),
					in-1)
				indices[j], fractions = int(round(position)), append(fractions, float32(position-round(position)))
			}
			return c.apply("Gather", graph.Attrs{"axis": axis}, x, integers(indices...)), fractions
		}
		if !linear {
			x, _ = take(round)
			continue
		}
		low, fractions := take(math.Floor)
		high, _ := take(math.Ceil)
		weights := Constant(&graph.Tensor{Shape: append([]int{len(fractions)}, ones(len(x.Shape)-1-axis)...),
			Floats: fractions})
		x = c.apply("Add", nil, low, c.apply("Mul", nil, c.apply("Sub", nil, high, low), weights))
	}
	return same(x)
}
