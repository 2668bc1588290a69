package embedding

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// clouds returns rows around four centres, of which the first lies at the offset.
func clouds(n int, offset float32, random *rand.Rand) Matrix {
	x := linalg.New(n, 20)
	for i := range n {
		for j := range x.Cols {
			x.Row(i)[j] = offset + float32(5*(i%4>>(j%2)&1)) + float32(random.NormFloat64())
		}
	}
	return x
}

// unknownShare follows the definition of graph.Prototypes.
func unknownShare(p *graph.Prototypes, x Matrix) (share float64) {
	for i := range x.Rows {
		within := false
		for unit, radius := range p.Radii {
			var square float64
			for j, v := range x.Row(i) {
				gap := float64(v*p.Scale[j] + p.Shift[j] - float32(int8(p.Levels[unit*x.Cols+j]))*p.Step)
				square += gap * gap
			}
			within = within || math.Sqrt(square) <= float64(radius)
		}
		if !within {
			share += 1 / float64(x.Rows)
		}
	}
	return share
}

func TestPrototypesPassMostRealRowsAndNoForeignOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	own, foreign := func(n int) Matrix { return clouds(n, 0, random) }, clouds(500, 9, random)
	mixed := Matrix{Rows: 1000, Cols: foreign.Cols, Data: slices.Concat(own(500).Data, foreign.Data)}
	for name, c := range map[string]struct {
		known, fresh, pooled Matrix
		least, most          float64
	}{
		"no pool":         {known: own(400), least: 0.02, most: 0.08},
		"few labels":      {known: own(FewestKnown), most: 0.25},
		"a pool":          {known: own(40), pooled: own(1000), least: 0.03, most: 0.07},
		"validation":      {known: own(400), fresh: own(1000), least: 0.03, most: 0.07},
		"a pool of other": {known: own(400), pooled: mixed, most: 0.07},
	} {
		p, err := Env{Threads: 1}.Prototypes(t.Context(), c.known, c.fresh, c.pooled)
		if err != nil {
			t.Fatal(err)
		}
		if ours, theirs := unknownShare(p, own(2000)), unknownShare(p, foreign); ours < c.least || ours > c.most ||
			theirs < 0.99 {
			t.Errorf("%s: %.3f of real rows are unknown, and %.3f of foreign ones", name, ours, theirs)
		}
	}
}

func TestNoPrototypeIsASingleRow(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	known, stray := clouds(200, 0, random), clouds(1, 30, random)
	copy(known.Row(0), stray.Data) // where a unit starts
	if p, err := (Env{}).Prototypes(t.Context(), known, Matrix{}, Matrix{}); err != nil || unknownShare(p, stray) == 0 {
		t.Errorf("the stray row has a prototype, or: %v", err)
	}
}
