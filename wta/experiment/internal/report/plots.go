package report

import (
	"bytes"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

const plotWidth, plotHeight, legendLine = 5 * vg.Inch, 3.2 * vg.Inch, 15

// chart is a plot whose legend stands above it, where it hides nothing.
type chart struct {
	*plot.Plot
	legend plot.Legend
	keys   int
}

func newChart(x, y string) *chart {
	c := &chart{Plot: plot.New(), legend: plot.NewLegend()}
	c.X.Label.Text, c.Y.Label.Text = x, y
	c.legend.Top, c.legend.Left, c.legend.Padding, c.legend.XOffs = true, true, 3, 48
	for _, f := range []*font.Font{&c.X.Label.TextStyle.Font, &c.Y.Label.TextStyle.Font, &c.X.Tick.Label.Font,
		&c.Y.Tick.Label.Font, &c.legend.TextStyle.Font} {
		f.Variant, f.Size = "Sans", 12
	}
	c.X.Tick.Marker, c.Y.Tick.Marker = plot.TickerFunc(shortTicks), plot.TickerFunc(shortTicks)
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{230}, color.Gray{230}
	c.Add(grid)
	return c
}

// line draws in the style of the given series. A name puts it in the legend.
func (c *chart) line(points plotter.XYs, series int, name string) {
	l := &plotter.Line{XYs: points,
		Color: Ink(series), Width: 1.5, Dashes: plotutil.Dashes(series % 2)}
	if c.Add(l); name != "" {
		c.legend.Add(name, l)
		c.keys++
	}
}

func (c *chart) svg() []byte {
	top := vg.Length(c.keys*legendLine + 4)
	svg := vgsvg.New(plotWidth, plotHeight+top)
	canvas := draw.New(svg)
	canvas.SetColor(color.White)
	canvas.Fill(canvas.Path())
	c.Draw(draw.Crop(canvas, 0, -12, 0, -top))
	c.legend.Draw(canvas)
	var file bytes.Buffer
	_, _ = svg.WriteTo(&file) // a buffer takes all
	// Few machines have the font that the text was measured in; Arial has its widths.
	return bytes.ReplaceAll(file.Bytes(), []byte("Liberation Sans"), []byte("Liberation Sans,Arial,sans-serif"))
}

// Curve is one or more runs, each with a value at every X.
type Curve struct {
	Name string
	X    []float64
	Runs [][]float64
}

// Curves plots each one's mean, in a band from its lowest run to its highest.
// The scale is logarithmic where no value is zero.
func Curves(x, y string, curves []Curve) []byte {
	c := newChart(x, y)
	for series, curve := range curves {
		var means, lows, highs plotter.XYs
		for i, x := range curve.X {
			var values []float64
			for _, run := range curve.Runs {
				values = append(values, run[i])
			}
			means = append(means, plotter.XY{X: x, Y: stat.Mean(values, nil)})
			lows, highs = append(lows, plotter.XY{X: x, Y: slices.Min(values)}),
				append(highs, plotter.XY{X: x, Y: slices.Max(values)})
		}
		tint := Ink(series)
		tint.A = 50
		slices.Reverse(highs)
		c.Add(&plotter.Polygon{XYs: []plotter.XYs{slices.Concat(lows, highs)}, Color: tint})
		c.line(means, series, curve.Name)
	}
	if c.Y.Min > 0 && c.Y.Max > 5*c.Y.Min {
		c.Y.Scale, c.Y.Tick.Marker = plot.LogScale{}, plot.TickerFunc(roundTicks)
	}
	return c.svg()
}

// shortTicks are the usual ones, without zeros after the point.
func shortTicks(low, high float64) []plot.Tick {
	ticks := plot.DefaultTicks{}.Ticks(low, high)
	for i, tick := range ticks {
		if !tick.IsMinor() {
			ticks[i].Label = strconv.FormatFloat(tick.Value, 'g', 6, 32)
		}
	}
	return ticks
}

// roundTicks marks 1, 2 and 5 times each power of ten.
func roundTicks(low, high float64) (ticks []plot.Tick) {
	for power := math.Pow(10, math.Floor(math.Log10(low))); power <= high; power *= 10 {
		for _, v := range []float64{power, 2 * power, 5 * power} {
			if v >= low && v <= high {
				ticks = append(ticks, plot.Tick{Value: v, Label: strconv.FormatFloat(v, 'g', 4, 64)})
			}
		}
	}
	return ticks
}

// Bars plots values side by side, numbered from 1.
func Bars(x, y string, values []float64) []byte {
	c, bars := newChart(x, y), &plotter.Histogram{Width: 1, FillColor: Ink(0)}
	for i, v := range values {
		bars.Bins = append(bars.Bins, plotter.HistogramBin{Min: float64(i) + 0.55, Max: float64(i) + 1.45, Weight: v})
	}
	c.Add(bars)
	return c.svg()
}

// Trajectory is one or more runs, each a sequence of points in one large space.
type Trajectory struct {
	Name string
	Runs [][][]float32
}

// Trajectories plots them on the first two principal components of all their
// points, with a dot where each run ends.
func Trajectories(trajectories []Trajectory) []byte {
	var values []float64
	count := 0
	for _, t := range trajectories {
		for _, point := range slices.Concat(t.Runs...) {
			for _, v := range point {
				values = append(values, float64(v))
			}
			count++
		}
	}
	c, points := newChart("first principal component", "second"), mat.NewDense(count, len(values)/count, values)
	var components stat.PC
	if !components.PrincipalComponents(points, nil) {
		return c.svg()
	}
	var axes mat.Dense
	components.VectorsTo(&axes)
	row := 0
	for series, t := range trajectories {
		for _, run := range t.Runs {
			var path plotter.XYs
			for range run {
				point := points.RowView(row)
				path, row = append(path,
					plotter.XY{X: mat.Dot(point, axes.ColView(0)), Y: mat.Dot(point, axes.ColView(1))}), row+1
			}
			c.line(path, series, t.Name)
			c.Add(&plotter.Scatter{XYs: path[len(path)-1:],
				Color: Ink(series), Radius: 3.5, Shape: draw.CircleGlyph{}})
			t.Name = ""
		}
	}
	return c.svg()
}
