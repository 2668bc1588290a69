package engine

import (
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/internal/op"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")              // the command line can still choose another
	runtime.GOMAXPROCS(max(runtime.NumCPU(), 5)) // loops get uneven parts on any machine
	os.Exit(m.Run())
}

// naive is a value computed by plain loops, with the way back to its inputs.
type naive struct {
	shape       []int
	value, grad []float64
	// fragile marks values that rounding could move across a kink.
	fragile  []bool
	backward func()
}

func newNaive(shape ...int) *naive {
	n := graph.Size(shape)
	return &naive{shape, make([]float64, n), make([]float64, n), make([]bool, n), func() {}}
}

const kinkMargin = 1e-3

// window is a convolution's or pooling's geometry. A signal is one pixel high.
type window struct{ kernel, stride, dilation, before, after, out [2]int }

func drawWindow(t *rapid.T, in []int, signal, pooling bool) (w window) {
	for i := range 2 {
		w.kernel[i], w.stride[i], w.dilation[i] = 1, 1, 1
		if i == 0 && signal {
			continue
		}
		w.kernel[i], w.stride[i] = rapid.IntRange(1, 5).Draw(t, "kernel"), rapid.IntRange(1, 3).Draw(t, "stride")
		w.dilation[i] = rapid.SampledFrom([]int{1, 1, 2, 3}).Draw(t, "dilation")
		pads := rapid.IntRange(0, 4)
		if pooling {
			pads = rapid.IntRange(0, w.kernel[i]-1)
		}
		w.before[i], w.after[i] = pads.Draw(t, "pad"), pads.Draw(t, "pad")
		for (w.kernel[i]-1)*w.dilation[i] >= in[2+i] {
			w.kernel[i]--
			w.before[i], w.after[i] = max(w.before[i]-1, 0), max(w.after[i]-1, 0)
		}
	}
	return w
}

func (w *window) fit(in []int, ceil bool) {
	for i := range 2 {
		room := in[2+i] + w.before[i] + w.after[i] - (w.kernel[i]-1)*w.dilation[i] - 1
		if w.out[i] = room/w.stride[i] + 1; ceil && room%w.stride[i] != 0 &&
			w.out[i]*w.stride[i] < in[2+i]+w.before[i] {
			w.out[i]++
		}
	}
}

func (w window) attrs(signal bool) graph.Attrs {
	first := 0
	if signal {
		first = 1
	}
	return graph.Attrs{"kernel_shape": w.kernel[first:], "strides": w.stride[first:], "dilations": w.dilation[first:],
		"pads": slices.Concat(w.before[first:], w.after[first:])}
}

// taps visits the pixels of one position's window, and returns how many of its
// taps lie inside the padded image.
func (w window) taps(in []int, position int, visit func(tap, pixel int)) (padded int) {
	for tap := range w.kernel[0] * w.kernel[1] {
		y := position/w.out[1]*w.stride[0] - w.before[0] + tap/w.kernel[1]*w.dilation[0]
		x := position%w.out[1]*w.stride[1] - w.before[1] + tap%w.kernel[1]*w.dilation[1]
		if y >= 0 && y < in[2] && x >= 0 && x < in[3] {
			visit(tap, y*in[3]+x)
		}
		if y < in[2]+w.after[0] && x < in[3]+w.after[1] {
			padded++
		}
	}
	return padded
}

func (w window) convolve(x, weight, bias *naive) *naive {
	filters, inputs := weight.shape[0], weight.shape[1]
	out := newNaive(x.shape[0], filters, w.out[0], w.out[1])
	area, positions, taps := x.shape[2]*x.shape[3], w.out[0]*w.out[1], w.kernel[0]*w.kernel[1]
	each := func(backward bool) {
		for o := range out.value {
			image, f := o/positions/filters, o/positions%filters
			first := image*x.shape[1] + f/(filters*inputs/x.shape[1])*inputs
			w.taps(x.shape, o%positions, func(tap, pixel int) {
				for c := range inputs {
					if i, j := (first+c)*area+pixel, (f*inputs+c)*taps+tap; backward {
						x.grad[i] += out.grad[o] * weight.value[j]
						weight.grad[j] += out.grad[o] * x.value[i]
					} else {
						out.value[o] += x.value[i] * weight.value[j]
					}
				}
			})
			if backward {
				bias.grad[f] += out.grad[o]
			} else {
				out.value[o] += bias.value[f]
			}
		}
	}
	each(false)
	out.backward = func() { each(true) }
	return out
}

func (w window) pool(x *naive, average, countPads bool) *naive {
	out := newNaive(x.shape[0], x.shape[1], w.out[0], w.out[1])
	area, positions := x.shape[2]*x.shape[3], w.out[0]*w.out[1]
	sources, counts := make([][]int, len(out.value)), make([]int, len(out.value))
	for o := range out.value {
		var from []int
		counts[o] = w.taps(x.shape, o%positions, func(_, pixel int) { from = append(from, o/positions*area+pixel) })
		if !average {
			best := slices.MaxFunc(from, func(a, b int) int { return int(math.Copysign(1, x.value[a]-x.value[b])) })
			out.fragile[o] = slices.ContainsFunc(from, func(i int) bool {
				return i != best && x.value[best]-x.value[i] < kinkMargin
			})
			from = []int{best}
		}
		if sources[o] = from; !average || !countPads {
			counts[o] = len(from)
		}
		for _, i := range from {
			out.value[o] += x.value[i] / float64(counts[o])
			out.fragile[o] = out.fragile[o] || x.fragile[i]
		}
	}
	out.backward = func() {
		for o, from := range sources {
			for _, i := range from {
				x.grad[i] += out.grad[o] / float64(counts[o])
			}
		}
		x.backward()
	}
	return out
}

func relu(x *naive) *naive {
	out := newNaive(x.shape...)
	for i, v := range x.value {
		out.value[i], out.fragile[i] = max(v, 0), math.Abs(v) < kinkMargin
	}
	out.backward = func() {
		for i, v := range x.value {
			if v > 0 {
				x.grad[i] += out.grad[i]
			}
		}
		x.backward()
	}
	return out
}

// twinGraph is one computation, as a model and by plain loops.
type twinGraph struct {
	*graph.Model
	random *rand.Rand
	signal bool
	inputs map[string]*naive
}

func drawTwinGraph(t *rapid.T) *twinGraph {
	return &twinGraph{&graph.Model{Opset: 19, Output: "x", Tensors: map[string]*graph.Tensor{}},
		rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), rapid.IntRange(0, 4).Draw(t, "signal") == 4,
		map[string]*naive{}}
}

func (g *twinGraph) input(name string, deviation float64, shape ...int) *naive {
	v := newNaive(shape...)
	if g.signal && len(shape) == 4 {
		shape = slices.Delete(slices.Clone(shape), 2, 3)
	}
	tensor := graph.NewTensor(graph.Constant, shape...)
	for i := range v.value {
		tensor.Floats[i] = float32(deviation * g.random.NormFloat64())
		v.value[i] = float64(tensor.Floats[i])
	}
	g.Tensors[name], g.inputs[name] = tensor, v
	return v
}

func (g *twinGraph) images(t *rapid.T, channels, least int) *naive {
	height := rapid.IntRange(least, 20).Draw(t, "height")
	if g.signal {
		height = 1
	}
	return g.input("x", 1, rapid.IntRange(1, 4).Draw(t, "images"), channels, height,
		rapid.IntRange(least, 20).Draw(t, "width"))
}

func (g *twinGraph) then(operator string, attrs graph.Attrs, others ...string) {
	g.Nodes = append(g.Nodes, &graph.Node{Name: operator, Op: operator, Attrs: attrs,
		Inputs: append([]string{g.Output}, others...), Outputs: []string{operator}})
	g.Output = operator
}

// compare checks the output and the computed inputs' gradients on every tier.
func (g *twinGraph) compare(t *rapid.T, out *naive, computed []string) {
	outGrad := normals(g.random, len(out.value))
	for i := range outGrad {
		if out.fragile[i] {
			outGrad[i] = 0
		}
		out.grad[i] = float64(outGrad[i])
	}
	out.backward()
	threads := rapid.IntRange(1, 5).Draw(t, "threads")
	for _, tier := range kernel.Tiers() {
		defer tier.Use()()
		p, err := newProbe(g.Model, computed, op.Plain, threads)
		if err != nil {
			t.Fatal(err)
		}
		check := func(what string, got []float32, exact []float64) {
			// The extra 1 is a floor for the scale, where the exact values cancel.
			want := []float32{1}
			for _, v := range exact {
				want = append(want, float32(v))
			}
			if err := testenv.Close(append([]float32{1}, got...), want, 1e-4); err != nil {
				t.Fatalf("%s: %s: %v", tier.Name, what, err)
			}
		}
		for range 2 {
			check("output", p.forward().Floats, out.value)
			for name, grad := range p.backward(outGrad) {
				check("gradient of "+name, grad, g.inputs[name].grad)
			}
		}
	}
}

func checkConv(t *rapid.T, g *twinGraph, x *naive, w window, groups, filters int) {
	w.fit(x.shape, false)
	inputs := x.shape[1] / groups
	weight := g.input("w", 1/math.Sqrt(float64(inputs*w.kernel[0]*w.kernel[1])), filters, inputs, w.kernel[0],
		w.kernel[1])
	operands, bias := []string{"w"}, newNaive(filters)
	if rapid.Bool().Draw(t, "bias") {
		operands, bias = append(operands, "b"), g.input("b", 1, filters)
	}
	attrs := w.attrs(g.signal)
	attrs["group"] = groups
	g.then("Conv", attrs, operands...)
	out := w.convolve(x, weight, bias)
	if rapid.Bool().Draw(t, "relu") {
		g.then("Relu", nil)
		out = relu(out)
	}
	if rapid.Bool().Draw(t, "pool") {
		size := [2]int{rapid.IntRange(1, min(3, w.out[0])).Draw(t, "rows"),
			rapid.IntRange(1, min(3, w.out[1])).Draw(t, "columns")}
		tiles := window{kernel: size, stride: size, dilation: [2]int{1, 1}}
		tiles.fit(out.shape, false)
		g.then("MaxPool", tiles.attrs(g.signal))
		out = tiles.pool(out, false, false)
	}
	g.compare(t, out, rapid.SampledFrom([][]string{append(operands, "x"), operands, {"x"}}).Draw(t, "computed"))
}

func TestConv(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, groups := drawTwinGraph(t), rapid.SampledFrom([]int{1, 1, 2, 3}).Draw(t, "groups")
		x := g.images(t, groups*rapid.IntRange(1, 7).Draw(t, "inputs"), 1)
		checkConv(t, g, x, drawWindow(t, x.shape, g.signal, false), groups,
			groups*rapid.IntRange(1, 54/groups).Draw(t, "outputs"))
	})
}

func TestDepthwiseConv(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, channels := drawTwinGraph(t), rapid.IntRange(2, 70).Draw(t, "channels")
		x := g.images(t, channels, 1)
		checkConv(t, g, x, drawWindow(t, x.shape, g.signal, false), channels, channels)
	})
}

// Wide layers of 2×2 to 7×7 filters at stride 1 go through Winograd's transforms.
func TestWideConv(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, side, pad := drawTwinGraph(t), rapid.IntRange(2, 7).Draw(t, "kernel"), rapid.IntRange(0, 2)
		g.signal = false
		w := window{kernel: [2]int{side, side}, stride: [2]int{1, 1}, dilation: [2]int{1, 1}}
		for i := range 2 {
			w.before[i], w.after[i] = pad.Draw(t, "pad"), pad.Draw(t, "pad")
		}
		checkConv(t, g, g.images(t, rapid.IntRange(24, 40).Draw(t, "inputs"), 11), w, 1,
			rapid.IntRange(24, 50).Draw(t, "outputs"))
	})
}

// Threads divide the filters or the channels of a layer that has few positions.
func TestConvOfFewPositions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, side := drawTwinGraph(t), rapid.SampledFrom([]int{1, 3, 3}).Draw(t, "kernel")
		g.signal = false
		stride := rapid.SampledFrom([]int{1, 1, 2}).Draw(t, "stride")
		w := window{kernel: [2]int{side, side}, stride: [2]int{stride, stride}, dilation: [2]int{1, 1},
			before: [2]int{side / 2, side / 2}, after: [2]int{side / 2, side / 2}}
		x := g.input("x", 1, rapid.IntRange(1, 3).Draw(t, "images"), rapid.IntRange(65, 80).Draw(t, "inputs"),
			rapid.SampledFrom([]int{1, 4, 8}).Draw(t, "height"), 12)
		checkConv(t, g, x, w, 1, rapid.SampledFrom([]int{67, 80}).Draw(t, "outputs"))
	})
}

func TestPooling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := drawTwinGraph(t)
		x := g.images(t, rapid.IntRange(1, 40).Draw(t, "channels"), 1)
		w, ceil, kind := drawWindow(t, x.shape, g.signal, true), rapid.IntRange(0, 1).Draw(t, "ceil"),
			rapid.IntRange(-1, 1).Draw(t, "kind")
		w.fit(x.shape, ceil == 1)
		attrs := w.attrs(g.signal)
		if attrs["ceil_mode"] = ceil; kind < 0 {
			g.then("MaxPool", attrs)
		} else {
			attrs["count_include_pad"] = kind
			g.then("AveragePool", attrs)
		}
		g.compare(t, w.pool(x, kind >= 0, kind == 1), []string{"x"})
	})
}

func TestPoolingOfRectifiedValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, channels := drawTwinGraph(t), rapid.IntRange(1, 40).Draw(t, "channels")
		g.signal = false
		x, scale := g.images(t, channels, 1), g.input("scale", 1, channels, 1, 1)
		scaled := newNaive(x.shape...)
		for i, v := range x.value {
			scaled.value[i] = v * scale.value[i/graph.Size(x.shape[2:])%channels]
		}
		w := drawWindow(t, x.shape, false, true)
		w.fit(x.shape, false)
		g.then("Mul", nil, "scale")
		g.then("Relu", nil)
		g.then("AveragePool", w.attrs(false))
		g.Input = graph.Input{Name: "x", Shape: x.shape[1:]}
		r, err := NewRunner(g.Model, g.Output, op.Plain, x.shape[0], parallel.New(3), nil)
		if err != nil {
			t.Fatal(err)
		}
		area := graph.Size(x.shape[2:])
		for i, v := range x.value {
			r.Input[(i/area/channels*area+i%area)*channels+i/area%channels] = float32(v)
		}
		if err := r.Run(); err != nil {
			t.Fatal(err)
		}
		for i, want := range w.pool(relu(scaled), true, false).value {
			if math.Abs(float64(r.Output[i])-want) > 1e-5 {
				t.Fatalf("mean %d is %v, want %v", i, r.Output[i], want)
			}
		}
	})
}
