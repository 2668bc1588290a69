package dataset

import (
	"context"
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// Two samples are near copies if, blurred a little and laid over each other with
// a small shift, they differ by a small share of their own variance. Thumbnails
// propose the few pairs that are compared so.
const (
	thumbnailCells = 8    // along a side
	proposals      = 16   // for each sample
	proposedGap    = 1.0  // between thumbnails, as a share of their variance
	largestShift   = 2    // pixels
	nearCopyGap    = 0.02 // between the samples, likewise
)

// FindFamilies returns an identified set with near copies of one label joined
// into families. Where a family would be most of its class, the class is just
// uniform: then only exact copies stay joined, and uniform names it.
func (s *Set) FindFamilies(ctx context.Context, threads int) (joined *Set, uniform []string, err error) {
	root := linalg.Indices(s.Len())
	find := func(i int) int {
		for ; root[i] != i; i = root[i] {
			root[i] = root[root[i]]
		}
		return i
	}
	near, err := s.nearCopies(ctx, parallel.New(threads), s, func(i, j int) bool {
		return s.Label(i) == s.Label(j) && s.ID(i) != s.ID(j)
	})
	first := map[ID]int{}
	for i, partners := range near {
		if _, seen := first[s.ID(i)]; !seen {
			first[s.ID(i)] = i
		}
		for _, j := range append(partners, first[s.ID(i)]) {
			a, b := find(i), find(j)
			if s.ID(a) < s.ID(b) {
				a, b = b, a
			}
			root[a] = b
		}
	}
	sizes, counts, isUniform := make([]int, s.Len()), s.ClassCounts(), map[int]bool{}
	for i := range sizes {
		sizes[find(i)]++
	}
	for i := range sizes {
		label := s.Label(i)
		if label != NoLabel && 2*sizes[find(i)] > counts[label] && s.ID(find(i)) != s.ID(i) && !isUniform[label] {
			isUniform[label], uniform = true, append(uniform, s.Classes[label])
		}
	}
	joined = s.Subset(linalg.Indices(s.Len()))
	for i := range joined.samples {
		if !isUniform[s.Label(i)] {
			joined.samples[i].family = s.ID(find(i))
		}
	}
	return joined, uniform, err
}

// Unlike returns the samples that are no near copy of any in another set.
func (s *Set) Unlike(ctx context.Context, threads int, other *Set) (*Set, error) {
	if s.Len() == 0 || other.Len() == 0 {
		return s, nil
	}
	near, err := s.nearCopies(ctx, parallel.New(threads), other, func(int, int) bool { return true })
	if err != nil {
		return nil, err
	}
	return s.Filter(func(i int) bool { return near[i] == nil }), nil
}

// nearCopies returns, for each sample, near copies in other among the pairs that matter.
func (s *Set) nearCopies(ctx context.Context, pool *parallel.Pool, other *Set, matters func(i, j int) bool) ([][]int,
	error) {
	theirs, err := other.thumbnails(ctx, pool)
	near, pairs := make([][]int, s.Len()), make([][2]blurred, pool.Threads())
	const lot = 1 << 16 // bounds the memory
	for lo := 0; lo < s.Len() && err == nil; lo += lot {
		own := theirs.Slice(min(lo, theirs.Rows), min(lo+lot, theirs.Rows))
		if s != other {
			if own, err = s.Filter(func(i int) bool { return i >= lo && i < lo+lot }).thumbnails(ctx,
				pool); err != nil {
				break
			}
		}
		var proposed [][]linalg.Neighbour
		if proposed, err = linalg.Nearest(ctx, pool, own, theirs, proposals); err != nil {
			break
		}
		err = pool.Try(own.Rows, func(part, row int) error {
			i, a, b := lo+row, &pairs[part][0], &pairs[part][1]
			limit, loaded := proposedGap*variation(own.Row(row)), false
			for _, n := range proposed[row] {
				// A few links are enough to join a family.
				if !(n.Distance < limit) || !matters(i, int(n.Row)) || len(near[i]) >= proposals/2 {
					continue
				}
				if !loaded {
					if err := a.load(s, i); err != nil {
						return err
					}
				}
				if err := b.load(other, int(n.Row)); err != nil {
					return err
				}
				if loaded = true; a.isNear(b) {
					near[i] = append(near[i], int(n.Row))
				}
			}
			return ctx.Err()
		})
	}
	return near, err
}

// plane returns a sample's rows, columns and channels. A signal has one row.
func (s *Set) plane() (height, width, channels int) {
	channels, width = s.Shape[0], s.Shape[len(s.Shape)-1]
	return s.SampleSize() / (channels * width), width, channels
}

// thumbnails has a row for each sample: the means of a grid of cells, which
// overlap so that a shift changes them little.
func (s *Set) thumbnails(ctx context.Context, pool *parallel.Pool) (linalg.Matrix, error) {
	height, width, channels := s.plane()
	down := min(thumbnailCells, height)
	across := min(thumbnailCells*thumbnailCells/down, width)
	span := func(cell, cells, side int) (lo, hi int) {
		return max((2*cell-1)*side/(2*cells), 0), min((2*cell+3)*side/(2*cells), side)
	}
	m, lines := linalg.New(s.Len(), down*across), make([][]float32, pool.Threads())
	return m, s.each(ctx, pool, func(part, i int, values []float32) {
		line := kernel.Grow(&lines[part], width*channels)
		for y := range down {
			top, bottom := span(y, down, height)
			clear(line)
			kernel.Accumulate(kernel.Size{Rows: bottom - top, Cols: len(line)}, kernel.Row(line),
				kernel.Rows(values[top*len(line):], len(line)))
			for x := range across {
				left, right := span(x, across, width)
				m.Row(i)[y*across+x] = mean(line[left*channels:right*channels]) / float32(bottom-top)
			}
		}
	})
}

// variation returns the sum of the squared differences from the mean.
func variation(values []float32) (sum float32) {
	centre := mean(values)
	for _, v := range values {
		sum += (v - centre) * (v - centre)
	}
	return sum
}

// blurred is a sample in which each pixel is added to its neighbours below and to the right.
type blurred struct {
	values, gap             []float32
	height, width, channels int
	// limit is the squared gap below which another sample is near, once that is known.
	limit float32
}

func (b *blurred) load(s *Set, i int) error {
	b.height, b.width, b.channels = s.plane()
	b.limit = 0
	values := kernel.Grow(&b.values, s.SampleSize())
	err := s.Read(i, values)
	for _, step := range []int{b.channels, b.width * b.channels} {
		if n := len(values) - step; n > 0 {
			copy(kernel.Grow(&b.gap, n), values[step:])
			kernel.Blend(values[:n], 0.5, values, 0.5, b.gap)
		}
	}
	return err
}

// isNear compares the two without the margins that a shift leaves uncovered.
func (b *blurred) isNear(other *blurred) bool {
	down, across, row := min(largestShift, b.height/8), min(largestShift, b.width/8), b.width*b.channels
	size := kernel.Size{Rows: max(b.height-2*down-1, 1), Cols: max(b.width-2*across-1, 1) * b.channels}
	gap := kernel.Grow(&b.gap, size.Rows*size.Cols)
	window := func(values []float32, y, x int) kernel.Matrix { return kernel.Rows(values, row).From(y, x*b.channels) }
	if b.limit == 0 {
		// The variance is of each channel about its own mean: a tint is no detail.
		own := linalg.Matrix{Rows: size.Rows, Cols: size.Cols, Data: gap}
		kernel.Copy(size, own.View(), window(b.values, down, across))
		means := linalg.Matrix{Data: own.ColumnMeans()}.Reshaped(b.channels).ColumnMeans()
		kernel.Sub(size, own.View(), own.View(), kernel.Row(slices.Repeat(means, size.Cols/b.channels)))
		b.limit = 2 * nearCopyGap * kernel.Dot(gap, gap)
	}
	within := func(y, x, first, rows int) bool {
		kernel.Sub(kernel.Size{Rows: rows, Cols: size.Cols}, kernel.Rows(gap, size.Cols),
			window(b.values, down+first, across), window(other.values, y+first, x))
		return kernel.Dot(gap[:rows*size.Cols], gap) < b.limit
	}
	for y := range 2*down + 1 {
		for x := range 2*across + 1 {
			// A strip through the middle rules out most pairs.
			if within(y, x, size.Rows*3/8, size.Rows/4+1) && within(y, x, 0, size.Rows) {
				return true
			}
		}
	}
	return false
}
