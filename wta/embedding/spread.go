package embedding

import (
	"context"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// Graph links each sample with its nearest neighbours, both ways.
type Graph struct {
	links   [][]link
	nearest [][]linalg.Neighbour
	env     Env
}

type link struct {
	to     int32
	weight float32
}

// Link makes the graph of embeddings of unit length.
func (e Env) Link(ctx context.Context, x Matrix) (*Graph, error) {
	neighbours := 10
	nearest, err := linalg.Nearest(ctx, e.pool(), x, x, neighbours+1)
	g, degrees := &Graph{make([][]link, x.Rows), nearest, e}, make([]float32, x.Rows)
	for i, list := range nearest {
		for _, n := range list {
			cosine := max(1-n.Distance/2, 0.01)
			if weight := float32(math.Pow(float64(cosine), 3)); int(n.Row) != i {
				g.links[i], g.links[n.Row] = append(g.links[i], link{n.Row, weight}),
					append(g.links[n.Row], link{int32(i), weight})
				degrees[i], degrees[n.Row] = degrees[i]+weight, degrees[n.Row]+weight
			}
		}
	}
	for i, links := range g.links {
		for j, l := range links {
			links[j].weight /= float32(math.Sqrt(float64(degrees[i] * degrees[l.to])))
		}
	}
	return g, err
}

// In each of the rounds of spreading, flow is the share of a value that comes from the neighbours.
const rounds, flow = 30, 0.9

// Spread lets each column's values flow along the links (Zhou et al., 2004), and returns where they settle.
func (g *Graph) Spread(sources Matrix) Matrix {
	const lot = 64 // rows
	now, next, pool := sources.Clone(), sources.Clone(), g.env.pool()
	inflows, scratch := make([]kernel.Sparse, kernel.CeilDiv(now.Rows, lot)), make([]Matrix, pool.Threads())
	pool.Split(len(inflows), func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			inflows[i] = sparse(g.links[i*lot:min((i+1)*lot, now.Rows)], now.Cols)
		}
	})
	rows := kernel.Strided(lot, now.Cols)
	row := kernel.NewFootprint(rows.Head(1), rows.Head(1), now.Cols)
	for range rounds {
		pool.Split(len(inflows), func(part, lo, hi int) {
			for i := lo; i < hi; i++ {
				from, to := i*lot, min((i+1)*lot, now.Rows)
				inflow := scratch[part].Scratch(to-from, now.Cols).Data
				clear(inflow)
				inflows[i].Gather(inflow, rows, now.Data, row)
				kernel.Blend(next.Slice(from, to).Data, 1-flow, sources.Slice(from, to).Data, flow, inflow)
			}
		})
		now, next = next, now
	}
	return now
}

// sparse returns the matrix that gathers, along some samples' links, rows of the given width.
func sparse(links [][]link, width int) kernel.Sparse {
	entries := make([][]kernel.Entry, len(links))
	for i, own := range links {
		entries[i] = make([]kernel.Entry, len(own))
		for j, l := range own {
			entries[i][j] = kernel.Entry{Offset: int(l.to) * width, Value: l.weight}
		}
	}
	return kernel.NewSparse(entries)
}

// guess turns what has flowed from each class into probabilities, with each class as strong as the others.
// A row holds several sets of classes.
func guess(flowed Matrix, classes int) {
	weakness := flowed.ColumnMeans()
	for c, strength := range weakness {
		weakness[c] = 1 / (strength + 1e-20)
	}
	flowed.ScaleColumns(weakness)
	kernel.Mul(flowed.Size(), flowed.View(), flowed.View(), flowed.View())
	for set := range slices.Chunk(flowed.Data, classes) {
		if slices.Max(set) > 1e-20 { // or no label has reached it
			linalg.SumToOne(set)
		} else {
			clear(set)
		}
	}
}

// Scarce lists the classes of which the unlabelled samples have far less than an
// even share. The labelled samples of such a class find each other among their neighbours.
func (g *Graph) Scarce(labels []int, classes int) (scarce []int) {
	counts, own, all, unlabelled := make([]float64, classes), make([]float64, classes), make([]float64, classes), 0.0
	for i, label := range labels {
		if label == dataset.NoLabel {
			unlabelled++
			continue
		}
		counts[label]++
		for _, n := range g.nearest[i] {
			if other := labels[n.Row]; int(n.Row) != i && (other == label || other == dataset.NoLabel) {
				if all[label]++; other == label {
					own[label]++
				}
			}
		}
	}
	const rarer, chance = 5, 6 // times; and links that may be luck
	for class, count := range counts {
		if expected := (count - 1) / (count - 1 +
			unlabelled/float64(rarer*classes)); own[class] > expected*all[class]+chance {
			scarce = append(scarce, class)
		}
	}
	return scarce
}
