package linalg

import (
	"context"
	"math"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// Neighbour is a row of a matrix, and its squared distance from a query.
type Neighbour struct {
	Row      int32
	Distance float32
}

// Pick returns a copy of the chosen rows.
func (m Matrix) Pick(rows []int) Matrix {
	picked := New(len(rows), m.Cols)
	for i, row := range rows {
		copy(picked.Row(i), m.Row(row))
	}
	return picked
}

// exactSearch is the number of points up to which all are compared with every query.
const exactSearch = 16384

// Nearest returns the k points nearest to each query, nearest first. Beyond
// exactSearch points it divides them into cells, and looks only in a few near the query.
func Nearest(ctx context.Context, pool *parallel.Pool, queries, points Matrix, k int) ([][]Neighbour, error) {
	found, all := make([][]Neighbour, queries.Rows), make([]Neighbour, queries.Rows*k)
	for i := range found {
		found[i] = all[i*k : i*k : (i+1)*k]
	}
	if points.Rows <= exactSearch {
		return found, search(ctx, pool, queries, Indices(queries.Rows), points, Indices(points.Rows), found)
	}
	const probes = 6
	seeds := make([]int, min(int(math.Sqrt(float64(points.Rows))), exactSearch))
	for i := range seeds {
		seeds[i] = i * points.Rows / len(seeds)
	}
	centres := points.Pick(seeds)
	members, err := assign(ctx, pool, points, centres, 1)
	if err != nil {
		return nil, err
	}
	visitors, err := assign(ctx, pool, queries, centres, probes)
	for cell := 0; cell < len(seeds) && err == nil; cell++ {
		// Only a crowd of copies makes a cell this large.
		err = search(ctx, pool, queries, visitors[cell], points, members[cell][:min(len(members[cell]), exactSearch)],
			found)
	}
	return found, err
}

// assign lists, for each centre, the rows that have it among their k nearest.
func assign(ctx context.Context, pool *parallel.Pool, rows, centres Matrix, k int) ([][]int, error) {
	nearest, err := Nearest(ctx, pool, rows, centres, k)
	cells := make([][]int, centres.Rows)
	for row, list := range nearest {
		for _, centre := range list {
			cells[centre.Row] = append(cells[centre.Row], row)
		}
	}
	return cells, err
}

// search compares some queries with some points, and keeps the best in found.
func search(ctx context.Context, pool *parallel.Pool, queries Matrix, asked []int, points Matrix, among []int,
	found [][]Neighbour) error {
	if len(among) == 0 {
		return nil
	}
	// |q − p|² = |q|² − 2·q·p + |p|², of which the product gives the last two.
	picked, squares := points.Pick(among), kernel.Alloc[float32](len(among))
	for i := range squares {
		squares[i] = kernel.Dot(picked.Row(i), picked.Row(i))
	}
	kernel.Scale(picked.Data, -2, picked.Data)
	const block, strip = 48, 2048
	panels, cols := make([]kernel.Panels, kernel.CeilDiv(len(among), strip)), kernel.Strided(points.Cols, 1)
	for i := range panels {
		panels[i].Resize(points.Cols, min(strip, len(among)-i*strip))
		panels[i].PackTransposed(0, points.Cols, picked.View().From(i*strip, 0))
	}
	scratch := make([]Matrix, pool.Threads())
	return pool.Try(kernel.CeilDiv(len(asked), block), func(part, b int) error {
		rows := asked[b*block : min((b+1)*block, len(asked))]
		own, corners := queries.Pick(rows), kernel.Strided(len(rows), queries.Cols)
		for i := range panels {
			distances := scratch[part].Scratch(len(rows), min(strip, len(among)-i*strip))
			product := kernel.Product{C: distances.View(), A: own.Data, Rows: corners, Cols: cols, B: &panels[i],
				Bias: squares[i*strip:]}
			product.Run()
			for r, row := range rows {
				found[row] = keepNearest(found[row], distances.Row(r), kernel.Dot(own.Row(r), own.Row(r)),
					among[i*strip:])
			}
		}
		return ctx.Err()
	})
}

// keepNearest merges candidates into a sorted list, up to its capacity.
func keepNearest(best []Neighbour, distances []float32, offset float32, rows []int) []Neighbour {
	worst := float32(math.Inf(1))
	if len(best) == cap(best) {
		worst = best[len(best)-1].Distance - offset
	}
	for j, distance := range distances {
		if !(distance < worst) {
			continue
		}
		best = best[:min(len(best)+1, cap(best))]
		at := len(best) - 1
		for ; at > 0 && best[at-1].Distance > distance+offset; at-- {
			best[at] = best[at-1]
		}
		if best[at] = (Neighbour{int32(rows[j]), distance + offset}); len(best) == cap(best) {
			worst = best[len(best)-1].Distance - offset
		}
	}
	return best
}
