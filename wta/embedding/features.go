package embedding

import (
	"context"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// Matrix holds Rows of Cols values end to end in Data. Its method Row returns one.
type Matrix = linalg.Matrix

// Env says where the work runs. The zero value works.
type Env struct {
	// Threads is all cores by default.
	Threads int
	// Group shares the running of networks among its ranks, which all make the same calls.
	Group cluster.Group
}

func (e Env) pool() *parallel.Pool { return parallel.New(e.Threads) }

// Run returns a row for each sample: a value of the model with its channels last,
// after reduce, which may be nil, has made it shorter.
func (e Env) Run(ctx context.Context, m *graph.Model, value string, set *dataset.Set,
	reduce func(Matrix) Matrix) (Matrix, error) {
	network, err := builder.Compile(m, builder.RunOptions{Threads: e.Threads, Value: value})
	if err != nil {
		return Matrix{}, err
	}
	if reduce == nil {
		reduce = func(rows Matrix) Matrix { return rows }
	}
	const lot = 256 // samples that are reduced at once
	rows := linalg.New(lot, network.OutputSize())
	all, order := linalg.New(set.Len(), reduce(rows.Slice(0, 1)).Cols), linalg.Indices(set.Len())
	for lo, hi := e.Group.Share(set.Len()); lo < hi; lo += lot {
		n, filled := min(lot, hi-lo), 0
		if err := network.Each(ctx, set.Subset(order[lo:lo+n]),
			func(values []float32) { filled += copy(rows.Data[filled:], values) }); err != nil {
			return Matrix{}, err
		}
		copy(all.Data[lo*all.Cols:], reduce(rows.Slice(0, n)).Data)
	}
	e.Group.Sum32(all.Data)
	return all, nil
}

// Features is a network up to a small map, from which an embedding is made.
type Features struct {
	Model *graph.Model
	// Value names the map, and Shape is its own: channels, then the sides, if it has any.
	Value string
	Shape []int
	// averaged is set where the model's own head averages the map, so no other pooling can take its place.
	averaged bool
}

// Of returns the features that a classifier's head receives, or else a model's output.
func Of(m *graph.Model) (Features, error) {
	f := Features{Model: m, Value: m.Output}
	if _, err := builder.Classes(m); err == nil && m.Head() != nil {
		f.Value, f.averaged = m.Head().Input(0), true
	}
	d, err := builder.Describe(m, f.Value)
	if f.Shape = m.Input.Shape; err == nil && f.Value != m.Input.Name {
		f.Shape = d.Shapes[f.Value][1:]
	}
	return f, err
}

// Pooling says along which axes of a map the features are averaged.
type Pooling struct{ Down, Across bool }

func (p Pooling) String() string {
	return map[Pooling]string{{}: "on a grid", {Across: true}: "by rows", {Down: true}: "by columns",
		{true, true}: "over the whole sample"}[p]
}

// Poolings returns the ways to pool the map that are worth trying, the coarsest first.
func (f Features) Poolings() []Pooling {
	switch rows, cols := f.sides(); {
	case rows*cols == 1 || f.averaged:
		return []Pooling{{true, true}}
	case rows == 1 || cols == 1:
		return []Pooling{{true, true}, {}}
	}
	return []Pooling{{true, true}, {Across: true}, {}}
}

func (f Features) sides() (rows, cols int) {
	if len(f.Shape) < 2 {
		return 1, 1
	}
	cols = f.Shape[len(f.Shape)-1]
	return graph.Size(f.Shape[1:]) / cols, cols
}

// cells returns the sides of the map after pooling.
func (f Features) cells(p Pooling) (rows, cols int) {
	rows, cols = f.sides()
	if p.Down {
		rows = 1
	}
	if p.Across {
		cols = 1
	}
	return rows, cols
}

// Pool returns what averages maps, a row each, in the given way.
func (f Features) Pool(p Pooling) func(maps Matrix) Matrix {
	rows, cols := f.sides()
	down, across := f.cells(p)
	channels, share := f.Shape[0], float32(down*across)/float32(rows*cols)
	return func(maps Matrix) Matrix {
		pooled := linalg.New(maps.Rows, down*across*channels)
		for cell := range rows * cols {
			to := cell/cols%down*across + cell%cols%across
			kernel.Accumulate(kernel.Size{Rows: maps.Rows, Cols: channels}, pooled.View().From(0, to*channels),
				maps.View().From(0, cell*channels))
		}
		kernel.Scale(pooled.Data, share, pooled.Data)
		return pooled
	}
}

// Install makes the projection of the pooled features, at unit length, the model's output.
func (f Features) Install(pooling Pooling, p Linear) {
	m := f.Model
	m.Output = f.Value
	down, across := f.cells(pooling)
	if len(f.Shape) > 1 {
		m.Append("features.pool", "AveragePool", graph.Windows(f.Shape[1:], down, across))
		m.Append("features", "Flatten", graph.Attrs{"axis": 1})
	}
	weights := linalg.New(p.Weights.Rows, p.Weights.Cols)
	for i := range weights.Rows { // Flatten has the channels first
		kernel.TransposeWords(kernel.Size{Rows: down * across, Cols: f.Shape[0]}, weights.Row(i), p.Weights.Row(i))
	}
	m.AppendDense("projection", weights.Data, p.Bias)
	projected := m.Output
	m.Append("projection.squares", "Mul", nil, projected)
	m.Append("projection.sum", "ReduceMean", graph.Attrs{"axes": []int{1}, "keepdims": 1})
	m.Append("projection.total", "Mul", nil,
		m.AddTensor("projection.size", &graph.Tensor{Floats: []float32{float32(weights.Rows)}}))
	m.Append("projection.raise", "Add", nil, m.AddTensor("projection.floor", &graph.Tensor{Floats: []float32{1e-12}}))
	length := m.Append("projection.length", "Sqrt", nil).Output()
	m.Output = projected
	m.Append("embedding", "Div", nil, length)
}

// Layout returns how much the mean map varies along the axes that a pooling would average, as a
// share of all the variation along them. It is near zero for textures, and large for centred objects.
func (f Features) Layout(maps Matrix, p Pooling) float64 {
	rows, cols := f.sides()
	down, across := f.cells(p)
	lost := func(m Matrix) float64 {
		pooled := f.Pool(p)(m)
		kept := float64(kernel.Dot(pooled.Data, pooled.Data)) * float64(rows*cols) / float64(down*across)
		return (float64(kernel.Dot(m.Data, m.Data)) - kept) / float64(m.Rows)
	}
	if down*across == rows*cols {
		return 0
	}
	// Taking off each channel's level keeps the sums of squares exact.
	maps = maps.Clone()
	maps.Reshaped(f.Shape[0]).Centre()
	return lost(Matrix{Rows: 1, Cols: maps.Cols, Data: maps.ColumnMeans()})/(lost(maps)+1e-20) - 1/float64(maps.Rows)
}
