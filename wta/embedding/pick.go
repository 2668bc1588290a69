package embedding

import (
	"context"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// RandomEvery is the number of picks of which one is drawn at random, so that the error can be measured.
const RandomEvery = 5

// Pick returns the n rows that are most worth labelling after the earlier ones, in that order, or fewer
// if no more families are left. Units compete for the rows, against fixed units at the earlier
// picks, and each gives its nearest row. Rows count for more where the labels leave them in doubt.
func (l *Learner) Pick(ctx context.Context, n int, earlier []Answer) ([]Answer, error) {
	n = min(max(n, 0), l.x.Rows)
	taken := claims{l.families, map[dataset.ID]bool{}}
	for _, a := range earlier {
		taken.claim(a.Row)
	}
	drawn := taken.first(l.order, n/RandomEvery)
	// Picks that heeded a random row would leave a hole where it is cross-validated.
	picked, err := l.winners(ctx, n-len(drawn), taken,
		slices.DeleteFunc(slices.Clone(earlier), func(a Answer) bool { return a.Random }))
	if err != nil {
		return nil, err
	}
	var picks []Answer
	for _, row := range append(picked, taken.first(l.order, n-len(drawn)-len(picked))...) {
		picks = append(picks, Answer{Row: row, Label: dataset.NoLabel})
	}
	for i, row := range drawn {
		picks = slices.Insert(picks, min((i+1)*RandomEvery-1, len(picks)),
			Answer{Row: row, Label: dataset.NoLabel, Random: true})
	}
	return picks, nil
}

// winners lets n units compete, and claims the nearest free row of each that has one.
func (l *Learner) winners(ctx context.Context, n int, taken claims, earlier []Answer) (rows []int, err error) {
	open := slices.DeleteFunc(slices.Clone(l.order), taken.has)
	if open = open[max(len(open)-max(4000, 200*n), 0):]; n == 0 || len(open) <= n {
		return nil, nil
	}
	c, err := l.contest(ctx, open, earlier)
	if err != nil {
		return nil, err
	}
	units := c.start(ctx, n, rand.NewPCG(l.seed, uint64(len(earlier))))
	if err := c.settle(ctx, units); err != nil {
		return nil, err
	}
	const candidates = 16
	nearest, err := linalg.Nearest(ctx, c.pool, units, c.rows, candidates)
	for _, list := range nearest {
		if i := slices.IndexFunc(list, func(n linalg.Neighbour) bool { return taken.claim(open[n.Row]) }); i >= 0 {
			rows = append(rows, open[list[i].Row])
		}
	}
	return rows, err
}

// claims holds the families that have been picked.
type claims struct {
	families []dataset.ID
	claimed  map[dataset.ID]bool
}

func (c claims) has(row int) bool { return c.claimed[c.families[row]] }

// claim takes a row's family, and reports whether it was free.
func (c claims) claim(row int) bool {
	free := !c.has(row)
	c.claimed[c.families[row]] = true
	return free
}

// first claims the first n rows that are free.
func (c claims) first(rows []int, n int) (claimed []int) {
	for i := 0; i < len(rows) && len(claimed) < n; i++ {
		if c.claim(rows[i]) {
			claimed = append(claimed, rows[i])
		}
	}
	return claimed
}

// contest is a competition for some rows, which each count for their weight.
type contest struct {
	pool    *parallel.Pool
	rows    Matrix
	weights []float32
	// held is each row's squared distance from the nearest fixed unit.
	held []float32
}

func (l *Learner) contest(ctx context.Context, open []int, earlier []Answer) (contest, error) {
	belief, err := l.Clone().Solve(earlier)
	if err != nil {
		return contest{}, err
	}
	const farthest = 4 // between rows of unit length
	c := contest{l.env.pool(), l.smooth().Pick(open), doubts(belief.Probabilities, open),
		slices.Repeat([]float32{farthest}, len(open))}
	fixed := make([]int, len(earlier))
	for i, a := range earlier {
		fixed[i] = a.Row
	}
	nearest, err := linalg.Nearest(ctx, c.pool, c.rows, l.smooth().Pick(fixed), 1)
	for i, list := range nearest {
		if len(list) > 0 {
			c.held[i] = list[0].Distance
		}
	}
	return c, err
}

// settle moves each unit to the middle of the rows that it wins, a few times over.
func (c contest) settle(ctx context.Context, units Matrix) error {
	for range 10 {
		nearest, err := linalg.Nearest(ctx, c.pool, c.rows, units, 1)
		if err != nil {
			return err
		}
		kernel.Scale(units.Data, 1e-4, units.Data) // a unit that wins nothing stays where it is
		for i, list := range nearest {
			if len(list) > 0 && list[0].Distance < c.held[i] {
				winner := units.Row(int(list[0].Row))
				kernel.Blend(winner, 1, winner, c.weights[i], c.rows.Row(i))
			}
		}
		units.Normalize()
	}
	return nil
}

// start places the units one by one, each on the best of a few rows that lie far from all so far.
func (c contest) start(ctx context.Context, n int, source rand.Source) Matrix {
	const tries = 6
	units, gaps, odds := linalg.New(n, c.rows.Cols), slices.Clone(c.held), make([]float64, c.rows.Rows)
	best, tried := slices.Clone(gaps), slices.Clone(gaps)
	for unit := 0; unit < n && ctx.Err() == nil; unit++ {
		for i, gap := range gaps {
			odds[i] = float64(max(gap, 0)*c.weights[i]) + 1e-12
		}
		draw := distuv.NewCategorical(odds, source)
		for try := range tries {
			place := c.rows.Row(int(draw.Rand()))
			for i, gap := range gaps {
				tried[i] = min(gap, 2-2*kernel.Dot(place, c.rows.Row(i)))
			}
			if try == 0 || kernel.Dot(tried, c.weights) < kernel.Dot(best, c.weights) {
				copy(units.Row(unit), place)
				best, tried = tried, best
			}
		}
		copy(gaps, best)
	}
	return units
}

// doubts weighs some rows by how close their two likeliest classes are. Every
// row keeps some weight, or a class that has no label yet might never be found.
func doubts(probabilities Matrix, rows []int) []float32 {
	weights := slices.Repeat([]float32{0.02}, len(rows))
	for i := 0; i < len(rows) && probabilities.Cols > 1; i++ {
		sorted := slices.Sorted(slices.Values(probabilities.Row(rows[i])))
		doubt := 1 - sorted[len(sorted)-1] + sorted[len(sorted)-2]
		weights[i] += doubt * doubt
	}
	return weights
}
