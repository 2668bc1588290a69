package report

import (
	"image"
	"slices"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
)

func TestEvidenceLiesWhereTheModelLooks(t *testing.T) {
	for _, c := range []struct {
		shape []int
		spot  int
		want  image.Point
	}{
		{[]int{3, 12, 18}, 1*18 + 16, image.Pt(5, 0)},
		{[]int{2, 48}, 1, image.Pt(0, 0)},
		{[]int{1, 1, 3}, 2, image.Pt(2, 0)},
	} {
		m, err := builder.Build([]builder.Layer{builder.Dense{}},
			builder.Options{Shape: c.shape, Signal: len(c.shape) == 2, Classes: []string{"a", "b"}})
		if err != nil {
			t.Fatal(err)
		}
		// Class a reads one bright spot. Another, in the middle, is ignored.
		sample := make([]float32, graph.Size(c.shape))
		sample[c.spot*c.shape[0]], sample[len(sample)/2] = 1, 0.5
		clear(m.Head().Weight.Floats)
		m.Head().Weight.Floats[c.spot] = 1
		network, err := builder.Compile(m, builder.RunOptions{})
		if err != nil {
			t.Fatal(err)
		}
		heat, err := evidence(t.Context(), network, cover(sample, c.shape), 0, 1)
		if err != nil {
			t.Fatal(err)
		}
		if slices.Index(heat.Pix, slices.Max(heat.Pix)) != heat.PixOffset(c.want.X, c.want.Y) ||
			heat.AlphaAt(c.want.X, c.want.Y).A == 0 {
			t.Errorf("%v: the map %v does not peak at %v", c.shape, heat.Pix, c.want)
		}
		if against, _ := evidence(t.Context(), network, cover(sample, c.shape), 1, 0); slices.Max(against.Pix) > 0 {
			t.Errorf("%v: nothing speaks for b, but the map is %v", c.shape, against.Pix)
		}
	}
}
