package wta

import (
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

// contest finds each patch's winner, and adds the patch to that filter's sum.
// Responses are kept only for a block of patches, which stays in cache.
type contest struct {
	filters Matrix
	// bias joins the responses when the winner is chosen.
	bias []float32
	// The outcome of a round: for each filter, the sum and the number of the
	// patches that it won; and the total of the winning responses.
	tally

	pool   *parallel.Pool
	block  int // most patches judged at once
	panels kernel.Panels
	rows   kernel.Offsets
	judges []judge
}

type tally struct {
	sums  Matrix
	wins  []int
	score float64
}

// judge is one thread's share of a contest.
type judge struct {
	tally
	responses, best, band []float32
	winners               []int32
	won                   kernel.Sparse
	blanks                patch.Blanks
}

// field is a patch's shape in memory.
type field struct {
	taps      kernel.Offsets
	footprint kernel.Footprint
}

func newContest(filters Matrix, pool *parallel.Pool) *contest {
	c := &contest{filters: filters, pool: pool, rows: kernel.Strided(filters.Rows, filters.Cols),
		block: min(max(16384/filters.Rows, 128), 640), judges: make([]judge, pool.Threads())}
	// Responses come in whole vectors, and those that pad them must never win.
	padded := kernel.Padded(filters.Rows)
	c.panels.Resize(filters.Cols, padded, false)
	c.bias = kernel.Alloc[float32](padded)
	for i := filters.Rows; i < padded; i++ {
		c.bias[i] = kernel.Unbounded.Low
	}
	for i := range c.judges {
		c.judges[i].sums, c.judges[i].wins = newMatrix(filters.Rows, filters.Cols), make([]int, filters.Rows, filters.Rows+16)
	}
	return c
}

// round lets the filters, as they are now, compete for the patches that play judges.
func (c *contest) round(play func()) {
	c.pool.Split(c.panels.Count(), func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			panel, col, n := c.panels.Panel(i)
			kernel.Transpose(kernel.Size{Rows: min(n, c.filters.Rows-col), Cols: c.filters.Cols}, panel, c.filters.view().From(col, 0))
		}
	})
	for i := range c.judges {
		j := &c.judges[i]
		clear(j.sums.Data)
		clear(j.wins)
		j.score = 0
	}
	play()
	c.tally = c.judges[0].tally
	for i := 1; i < len(c.judges); i++ {
		j := &c.judges[i]
		kernel.Accumulate(j.sums.size(), c.sums.view(), j.sums.view())
		for f, wins := range j.wins {
			c.wins[f] += wins
		}
		c.score += j.score
	}
}

// judge settles the patches that start at the given corners.
func (c *contest) judge(part int, data []float32, corners kernel.Offsets, f *field) {
	j, n, width := &c.judges[part], corners.Len(), len(c.bias)
	if n == 0 {
		return
	}
	p := kernel.Product{C: kernel.Rows(kernel.Grow(&j.responses, n*width), width), A: data,
		Rows: corners, Cols: f.taps, B: &c.panels, Bias: c.bias}
	p.Run()
	kernel.ArgMax(kernel.Grow(&j.winners, n), kernel.Grow(&j.best, n), j.responses, width)
	var score float32
	winners, bias := j.winners, c.bias[:c.filters.Rows]
	for i, best := range j.best[:len(winners)] {
		// A patch of zeros has no winner: every response is just the bias.
		if winner := uint(winners[i]); winner < uint(len(bias)) && best != bias[winner] {
			score += best
		} else {
			winners[i] = -1
		}
	}
	j.won.Assign(c.filters.Rows, winners, corners)
	j.won.Gather(j.sums.Data, c.rows, data, f.footprint)
	for filter := range j.wins {
		j.wins[filter] += j.won.Count(filter)
	}
	j.score += float64(score)
}

// playRows plays a round on patches that are the rows of a matrix.
func (c *contest) playRows(patches Matrix) {
	origin := kernel.Strided(1, 0)
	corners := kernel.Strided(c.block, patches.Cols)
	f := &field{kernel.Strided(patches.Cols, 1), kernel.NewFootprint(origin, origin, patches.Cols)}
	c.round(func() {
		c.pool.Split(patches.Rows, func(part, lo, hi int) {
			for row := lo; row < hi; row += c.block {
				c.judge(part, patches.Data[row*patches.Cols:], corners.Head(min(c.block, hi-row)), f)
			}
		})
	})
}

// onImages returns a function that plays a round on every patch of a batch of
// images, where they lie, using the given number of channels from first on.
func (c *contest) onImages(g patch.Geometry, first, channels int) func(images []float32) {
	grid := patch.NewGrid(g, c.block, 1)
	runs, length := grid.Runs()
	if channels < g.Channels {
		runs, length = grid.Taps(1), channels
	}
	corners := grid.Corners(patch.One)
	f := &field{grid.Taps(channels), kernel.NewFootprint(kernel.Strided(runs.Len(), length), runs, length)}
	return func(images []float32) {
		c.round(func() {
			grid.Each(c.pool, func(part int, b patch.Band) {
				j := &c.judges[part]
				band := grid.Load(b, images, &j.band, 0)
				c.judge(part, band[first:], j.blanks.Skip(grid, band, corners.Head(grid.Positions(b))), f)
			})
		})
	}
}

// reward moves each filter towards the patches that it won, by rate times
// their sum, and scales it back to unit length.
func (c *contest) reward(rate float64) {
	c.pool.Split(c.filters.Rows, func(_, lo, hi int) {
		filters := c.filters.slice(lo, hi)
		kernel.Blend(filters.Data, 1, filters.Data, float32(rate), c.sums.slice(lo, hi).Data)
		filters.normalize()
	})
}

// rateFor returns the rate at which the last round would move an average
// filter the given share of the way to its patches.
func (c *contest) rateFor(share float64) float64 {
	return share * float64(c.filters.Rows) / max(c.score, -c.score, 1e-30)
}
