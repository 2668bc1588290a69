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
	now, next, pool := sources.Clone(), sources.Clone(), g.env.pool()
	for range rounds {
		pool.Split(now.Rows, func(_, lo, hi int) {
			for i := lo; i < hi; i++ {
				if now.Cols == 1 { // too short for a kernel
					next.Data[i] = (1-flow)*sources.Data[i] + flow*inflow(g.links[i], now.Data)
					continue
				}
				row := next.Row(i)
				kernel.Scale(row, 1-flow, sources.Row(i))
				for _, l := range g.links[i] {
					kernel.Blend(row, 1, row, flow*l.weight, now.Row(int(l.to)))
				}
			}
		})
		now, next = next, now
	}
	return now
}

func inflow(links []link, values []float32) (sum float32) {
	for _, l := range links {
		sum += l.weight * values[l.to]
	}
	return sum
}

// guess turns what has flowed from each class into probabilities, with each class as strong as the others.
func guess(flowed Matrix) {
	strength := flowed.ColumnMeans()
	for i := range flowed.Rows {
		row := flowed.Row(i)
		for c := range row {
			row[c] /= strength[c] + 1e-20
			row[c] *= row[c]
		}
		if slices.Max(row) > 1e-20 { // or no label has reached it
			linalg.SumToOne(row)
		} else {
			clear(row)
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
