package wta

import (
	"gonum.org/v1/gonum/floats"

	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
	"github.com/wtaonnx/wtaonnx/internal/patch"
)

// contest finds each patch's winner, and adds the patch to that filter's sum.
// Responses are kept only for a block of patches, which stays in cache.
type contest struct {
	filters Matrix
	// bias joins the responses when the winner is chosen.
	bias      []float32
	bothSigns bool
	// The outcome of a round: for each filter, the sum and the number of the
	// patches that it won; and the total of the winning responses.
	sums  Matrix
	wins  []int
	score float64

	pool   *parallel.Pool
	ranks  cluster.Group
	block  int // most patches judged at once
	panels kernel.Panels
	rows   kernel.Offsets
	judges []judge
}

// judge is one thread's share of a contest.
type judge struct {
	// recent holds the sums that are not in the tally yet.
	recent []float32
	// tally holds the sums, then the wins, then the score.
	tally []float64

	responses, best, band []float32
	winners               []int32
	won                   kernel.Sparse
	blanks                patch.Blanks
}

func (j *judge) settle() {
	tally := j.tally[:len(j.recent)]
	for i, sum := range j.recent {
		tally[i] += float64(sum)
	}
	clear(j.recent)
}

// field is a patch's shape in memory.
type field struct {
	taps      kernel.Offsets
	footprint kernel.Footprint
}

func newContest(filters Matrix, pool *parallel.Pool, ranks cluster.Group) *contest {
	c := &contest{filters: filters, pool: pool, ranks: ranks, rows: kernel.Strided(filters.Rows, filters.Cols),
		sums: linalg.New(filters.Rows, filters.Cols), wins: make([]int, filters.Rows),
		block: min(max(16384/filters.Rows, 128), 640), judges: make([]judge, pool.Threads())}
	// Responses come in whole vectors, and those that pad them must never win.
	padded := kernel.Padded(filters.Rows)
	c.panels.Resize(filters.Cols, padded)
	c.bias = kernel.Alloc[float32](padded)
	for i := filters.Rows; i < padded; i++ {
		c.bias[i] = kernel.Unbounded.Low
	}
	for i := range c.judges {
		c.judges[i].recent, c.judges[i].tally = kernel.Alloc[float32](len(filters.Data)),
			make([]float64, len(filters.Data)+filters.Rows+1)
	}
	return c
}

// admitNegatives lets each filter's negative take part too, and win for it.
func (c *contest) admitNegatives() {
	c.bothSigns = true
	clear(c.bias) // no absolute response loses to the padding's zero
}

// round lets the filters, as they are now, compete for the patches that play judges.
func (c *contest) round(play func()) {
	c.pool.Split(c.panels.Count(), func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			panel, col, n := c.panels.Panel(i)
			kernel.Transpose(kernel.Size{Rows: min(n, c.filters.Rows-col), Cols: c.filters.Cols}, panel,
				c.filters.View().From(col, 0))
		}
	})
	play()
	c.pool.Split(len(c.judges), func(_, i, _ int) { c.judges[i].settle() })
	total := c.judges[0].tally
	for _, j := range c.judges[1:] {
		floats.Add(total, j.tally)
		clear(j.tally)
	}
	c.ranks.Sum64(total)
	for i := range c.sums.Data {
		c.sums.Data[i] = float32(total[i])
	}
	for f := range c.wins {
		c.wins[f] = int(total[len(c.sums.Data)+f])
	}
	c.score = total[len(total)-1]
	clear(total)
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
	kernel.ArgMax(kernel.Grow(&j.winners, n), kernel.Grow(&j.best, n), j.responses, width, c.bothSigns)
	var score float32
	winners, bias, signs := j.winners, c.bias[:c.filters.Rows], j.best
	for i, best := range j.best[:len(winners)] {
		// A patch of zeros has no winner: every response is just the bias.
		if winner := uint(winners[i]); winner < uint(len(bias)) && best != bias[winner] {
			score, signs[i] = score+best, 1
			if c.bothSigns {
				signs[i] = j.responses[i*width+int(winner)] / best
			}
		} else {
			winners[i] = -1
		}
	}
	j.won.Assign(c.filters.Rows, winners, signs, corners)
	j.won.Gather(j.recent, c.rows, data, f.footprint)
	for filter := range bias {
		j.tally[len(j.recent)+filter] += float64(j.won.Count(filter))
	}
	j.tally[len(j.tally)-1] += float64(score)
}

// playRows plays a round on patches that are the rows of a matrix.
func (c *contest) playRows(patches Matrix) {
	origin := kernel.Strided(1, 0)
	corners := kernel.Strided(c.block, patches.Cols)
	f := &field{kernel.Strided(patches.Cols, 1), kernel.NewFootprint(origin, origin, patches.Cols)}
	// One changed winner soon changes all filters. Fixed lots, added up in float64,
	// make the outcome the same for any number of threads and ranks.
	const lot = 256
	first, last := c.ranks.Share(kernel.CeilDiv(patches.Rows, lot))
	c.round(func() {
		c.pool.Split(last-first, func(part, lo, hi int) {
			for start := (first + lo) * lot; start < (first+hi)*lot; start += lot {
				for row, end := start, min(start+lot, patches.Rows); row < end; row += c.block {
					c.judge(part, patches.Data[row*patches.Cols:], corners.Head(min(c.block, end-row)), f)
				}
				c.judges[part].settle()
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
			grid.Each(c.pool, 1, func(part int, b patch.Band) {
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
		filters := c.filters.Slice(lo, hi)
		kernel.Blend(filters.Data, 1, filters.Data, float32(rate), c.sums.Slice(lo, hi).Data)
		filters.Normalize()
	})
}

// rateFor returns the rate at which the last round would move an average
// filter the given share of the way to its patches.
func (c *contest) rateFor(share float64) float64 {
	return share * float64(c.filters.Rows) / max(c.score, -c.score, 1e-30)
}
