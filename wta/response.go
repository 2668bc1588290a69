package wta

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// response is how filters answer the patches that their layer receives.
type response struct {
	mean, deviation []float32
	wins            []int
	examples        [][][]float32
	// present is the typical deviation of the filters that the layer has now.
	present float64
}

// measure tries filters on a fresh sample of patches, flat ones included.
func (j *job) measure(ctx context.Context, filters Matrix) (*response, error) {
	r, old := &response{}, readFilters(j.layer)
	for group := range j.groups {
		candidates := j.ofGroup(filters, group)
		// Enough for the moments, and for each live filter to win a few.
		count := min(max(12_288, 32*candidates.Rows), (&Task{Filters: candidates}).enoughPatches())
		patches, err := j.sample(ctx, count, group, true, j.random)
		if err != nil {
			return nil, err
		}
		if j.centresItself() {
			ignoreMean(candidates, patches)
		}
		mean, deviation := j.spread(candidates, patches)
		r.mean, r.deviation = append(r.mean, mean...), append(r.deviation, deviation...)
		if j.opts.KeepGraph {
			_, deviations := j.spread(j.ofGroup(old, group), patches)
			r.present = math.Hypot(r.present, rootMeanSquare(deviations)/math.Sqrt(float64(j.groups)))
		}

		c := newContest(linalg.New(candidates.Rows, candidates.Cols), j.pool, j.opts.Group)
		copy(c.filters.Data, candidates.Data)
		for f := 0; f < candidates.Rows && !j.opts.Unscaled; f++ {
			kernel.Scale(c.filters.Row(f), 1/deviation[f], c.filters.Row(f))
			c.bias[f] = -mean[f] / deviation[f]
		}
		c.playRows(patches)
		r.wins = append(r.wins, c.wins...)
		if j.first() && group == 0 {
			r.examples = j.examples(c, patches)
		}
	}
	return r, nil
}

// examples returns patches that each of the first filters wins, strongest first.
func (j *job) examples(c *contest, patches Matrix) [][][]float32 {
	const mostFilters, each, tried = 12, 7, 2048
	patches = patches.Slice(0, min(patches.Rows, tried))
	responses, won := linalg.New(patches.Rows, c.filters.Rows), make([][]int, c.filters.Rows)
	linalg.Multiply(j.pool, responses, patches.Plain(), c.filters.T())
	kernel.Accumulate(responses.Size(), responses.View(), kernel.Row(c.bias))
	for i := range patches.Rows {
		if winner := slices.Index(responses.Row(i), slices.Max(responses.Row(i))); winner >= 0 &&
			!j.flat(patches.Row(i)) {
			won[winner] = append(won[winner], i)
		}
	}
	examples, pixels := make([][][]float32, min(len(won), mostFilters)), j.Kernel.Area()
	for f := range examples {
		slices.SortStableFunc(won[f], func(a, b int) int {
			return cmp.Compare(responses.Row(b)[f], responses.Row(a)[f])
		})
		for _, i := range won[f][:min(len(won[f]), each)] {
			planes := make([]float32, patches.Cols)
			kernel.TransposeWords(kernel.Size{Rows: pixels, Cols: patches.Cols / pixels}, planes, patches.Row(i))
			examples[f] = append(examples[f], planes)
		}
	}
	return examples
}

// spread returns the mean and deviation of each filter's response.
func (j *job) spread(filters, patches Matrix) (mean, deviation []float32) {
	const enough, block = 16384, 1024
	var m linalg.Moments
	responses := linalg.New(block, filters.Rows)
	for lo := 0; lo < min(patches.Rows, enough); lo += block {
		rows := patches.Slice(lo, min(lo+block, patches.Rows))
		linalg.Multiply(j.pool, responses.Slice(0, rows.Rows), rows.Plain(), filters.T())
		m.Add(responses.Slice(0, rows.Rows))
	}
	for f := range filters.Rows {
		centre, variance := m.Of(f)
		mean, deviation = append(mean, float32(centre)), append(deviation, float32(math.Sqrt(variance)))
	}
	// A filter that barely responds must not get a huge gain.
	floor := float32(rootMeanSquare(deviation) / 100)
	if floor == 0 {
		floor = 1
	}
	for f := range deviation {
		deviation[f] = max(deviation[f], floor)
	}
	return mean, deviation
}

func rootMeanSquare(values []float32) float64 {
	return math.Sqrt(float64(kernel.Dot(values, values)) / float64(len(values)))
}
