package wta

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

// source gives what a layer really receives: the unlabelled samples after all
// the nodes before it, cut by its own stride, dilation, padding and groups.
type source struct {
	patch.Geometry
	groups  int
	model   *graph.Model
	samples *dataset.Set
	opts    builder.RunOptions
	network *builder.Network
}

func newSource(m *graph.Model, layer graph.Layer, samples *dataset.Set, threads int) (*source, error) {
	d, err := builder.Describe(m, layer.Output())
	if err != nil {
		return nil, err
	}
	windows, ok := d.Windows[layer.Name]
	if !ok {
		return nil, fmt.Errorf("%v does not take one batch of samples", layer.Node)
	}
	s := &source{Geometry: windows.Geometry, groups: windows.Groups, model: m, samples: samples,
		opts: builder.RunOptions{Threads: threads, Value: layer.Input(0)}}
	s.network, err = builder.Compile(m, s.opts)
	return s, err
}

func (s *source) patchSize() int { return s.Kernel.Area() * s.Channels / s.groups }

// pick returns up to n different samples.
func pick(samples *dataset.Set, n int, random *rand.Rand) *dataset.Set {
	return samples.Subset(dataset.NewOrder(samples.Len(), random.Uint64()).Batch(0, min(n, samples.Len())))
}

// sample returns up to n patches of one group's channels.
func (s *source) sample(ctx context.Context, n, group int, keepFlat bool, random *rand.Rand) (Matrix, error) {
	// Neighbouring patches are much alike, so an image gives only a few, unless images are scarce.
	positions := s.Out.Area()
	each := min(positions, max(min(positions/4, 32), 1, kernel.CeilDiv(n, s.samples.Len())))
	patches, found := linalg.New(min(n, each*s.samples.Len()*s.Images), s.patchSize()), 0
	order := make([]int, positions)
	for i := range order {
		order[i] = i
	}
	err := s.network.Each(ctx, pick(s.samples, kernel.CeilDiv(n, each), random), func(images []float32) {
		for image := range slices.Chunk(images, s.In.Area()*s.Channels) {
			for i, end := 0, min(found+each, patches.Rows); i < min(positions, 8*each) && found < end; i++ {
				j := i + random.IntN(positions-i)
				order[i], order[j] = order[j], order[i]
				if s.cut(patches.Row(found), image, order[i], group); keepFlat || !s.flat(patches.Row(found)) {
					found++
				}
			}
		}
	})
	if err == nil && found < 2 {
		err = fmt.Errorf("%d samples give it %d patches that are not flat, too few to learn from", s.samples.Len(),
			found)
	}
	spare := make([]float32, patches.Cols)
	random.Shuffle(found, func(i, j int) {
		copy(spare, patches.Row(i))
		copy(patches.Row(i), patches.Row(j))
		copy(patches.Row(j), spare)
	})
	return patches.Slice(0, found), err
}

// cut copies the patch at one position to dst.
func (s *source) cut(dst, image []float32, position, group int) {
	channels := s.Channels / s.groups
	top, left := position/s.Out.X*s.Stride.Y-s.Pad.Y, position%s.Out.X*s.Stride.X-s.Pad.X
	for row := range s.Kernel.Y {
		for col := range s.Kernel.X {
			if y, x := top+row*s.Dilation.Y, left+col*s.Dilation.X; y >= 0 && y < s.In.Y && x >= 0 && x < s.In.X {
				copy(dst[:channels], image[(y*s.In.X+x)*s.Channels+group*channels:])
			} else {
				clear(dst[:channels])
			}
			dst = dst[channels:]
		}
	}
}

// flat reports whether a patch has several pixels, all the same but for rounding.
func (s *source) flat(patch []float32) bool {
	channels := s.Channels / s.groups
	for i, v := range patch[channels:] {
		if difference := v - patch[i]; difference*difference > 1e-8*v*v {
			return false
		}
	}
	return len(patch) > channels
}
