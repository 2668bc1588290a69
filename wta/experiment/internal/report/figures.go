package report

import (
	"cmp"
	"fmt"
	"image"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

// FilterFigures shows the filters at the start and after each phase.
func FilterFigures(h *recipe.History, file, caption string) (figures []Figure) {
	for _, f := range []struct {
		file, caption string
		filters       *graph.Tensor
	}{
		{"filters-start.png", "At the start", h.StartFilters},
		{"filters-pretrained.png", "After pretraining", h.PretrainedFilters},
		{"filters.png", "After fine-tuning", h.FinalFilters},
	} {
		if f.filters != nil {
			figures = append(figures,
				Figure{File: file + f.file, Caption: f.caption + caption, Data: PNG(Filters(f.filters))})
		}
	}
	return figures
}

func competitionFigures(h *recipe.History) (figures []Figure) {
	const mostLayers = 6
	for i, layer := range h.Layers[:min(len(h.Layers), mostLayers)] {
		if layer.Examples != nil && h.PretrainedFilters != nil {
			figures = append(figures,
				Figure{File: "patches.png", Data: PNG(wonPatches(h.PretrainedFilters, layer.Examples)),
					Caption: "Each row: one of the first pretrained filters, then patches that it wins."})
		}
		var wins []float64
		for _, n := range layer.Wins {
			wins = append(wins, float64(n))
		}
		figures = append(figures,
			Figure{File: fmt.Sprintf("wins-%d.svg", i+1), Data: Bars("filter", "patches won", wins),
				Caption: fmt.Sprintf("%s: %d of %d filters never win.", layer.Layer, layer.Dead, len(wins))})
	}
	return figures
}

func wonPatches(filters *graph.Tensor, examples [][][]float32) image.Image {
	shape, columns := filters.Shape[1:], 1
	for _, patches := range examples {
		columns = max(columns, 1+len(patches))
	}
	var tiles []image.Image
	for f, patches := range examples {
		tiles = append(tiles, Filter(filters.Floats[f*graph.Size(shape):][:graph.Size(shape)], shape))
		for _, patch := range patches {
			tiles = append(tiles, Tile(patch, shape, slices.Min(patch), slices.Max(patch)))
		}
		tiles = append(tiles, make([]image.Image, columns-1-len(patches))...)
	}
	return Grid(tiles, columns)
}

// HistoryCurve returns a value of the metrics that have it, against their steps.
func HistoryCurve(h *recipe.History, name string, value func(recipe.Metric) (float64, bool)) Curve {
	c := Curve{Name: name, Runs: make([][]float64, 1)}
	for _, m := range h.Metrics {
		if v, ok := value(m); ok {
			c.X, c.Runs[0] = append(c.X, float64(m.Step)), append(c.Runs[0], v)
		}
	}
	return c
}

// TestPercent is a value for [HistoryCurve].
func TestPercent(m recipe.Metric) (float64, bool) {
	return 100 * cmp.Or(m.Test, &recipe.Measure{}).Error, m.Test != nil
}

func curveFigures(h *recipe.History) (figures []Figure) {
	add := func(file, unit, caption string, curves ...Curve) {
		if curves = slices.DeleteFunc(curves, func(c Curve) bool { return len(c.X) < 2 }); len(curves) > 0 {
			figures = append(figures, Figure{File: file, Caption: caption, Data: Curves("step", unit, curves)})
		}
	}
	add("loss.svg", "loss", "Training loss.", HistoryCurve(h, "", func(m recipe.Metric) (float64, bool) {
		return m.Loss, m.Step > 0
	}))
	add("error.svg", "error, %", "Error along the way.", HistoryCurve(h, "test", TestPercent),
		HistoryCurve(h, "validation", func(m recipe.Metric) (float64, bool) {
			return 100 * cmp.Or(m.Validation, &recipe.Measure{}).Error, m.Validation != nil
		}))
	return figures
}
