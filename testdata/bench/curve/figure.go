package main

import (
	"bytes"
	"fmt"
	"image/color"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
)

// figure draws the mean error at each count of labels, in a band from the best seed to the worst.
func figure(counts []int, random, picked [][]float64) []byte {
	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	p := plot.New()
	var ticks plot.ConstantTicks
	for _, count := range counts {
		ticks = append(ticks, plot.Tick{Value: float64(count), Label: fmt.Sprint(count)})
	}
	p.X.Label.Text, p.X.Scale, p.X.Tick.Marker = "labels", plot.LogScale{}, ticks
	p.Y.Label.Text, p.Y.Min, p.Legend.Top = "test error, %", 0, true
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{230}, color.Gray{230}
	p.Add(grid)
	for series, errors := range [][][]float64{picked, random} {
		var means, band plotter.XYs
		for i, seeds := range errors {
			x := float64(counts[i])
			means = append(means, plotter.XY{X: x, Y: stat.Mean(seeds, nil)})
			band = append(slices.Insert(band, 0, plotter.XY{X: x, Y: slices.Min(seeds)}),
				plotter.XY{X: x, Y: slices.Max(seeds)})
		}
		line, ink := must(plotter.NewLine(means)), []color.NRGBA{{15, 118, 110, 255}, {190, 90, 20, 255}}[series]
		line.Color, line.Width, line.Dashes = ink, 1.5, plotutil.Dashes(series)
		ink.A = 50
		p.Add(&plotter.Polygon{XYs: []plotter.XYs{band}, Color: ink}, line)
		p.Legend.Add([]string{"picked", "random"}[series], line)
	}
	p.X.Max *= 1.05 // room for the last tick's text
	var file bytes.Buffer
	must(must(p.WriterTo(5*vg.Inch, 3*vg.Inch, "svg")).WriteTo(&file))
	return bytes.ReplaceAll(file.Bytes(), []byte("Liberation Sans"), []byte("Liberation Sans,Arial,sans-serif"))
}
