package experiment

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"path/filepath"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/picture"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/report"
)

// ReportFile is the page, in the folder of a finished run or comparison, that shows it.
const ReportFile = "report.html"

func (f folder) writeReport(page report.Page) error {
	files, err := page.Files(ReportFile)
	for name, data := range files {
		if err == nil {
			err = f.write(name, data)
		}
	}
	return err
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

func (j *job) writeReport(r *Result, predictions []train.Prediction) error {
	mistakes, err := worstMistakes(j.sets.test, predictions)
	if err != nil {
		return err
	}
	sections := []report.Section{
		{Heading: "Recipe", Facts: j.Facts()},
		{Heading: "First layer's filters", Figures: j.filterFigures("", "")},
		{Heading: "Competition", Figures: j.competitionFigures()},
		{Heading: "Fine-tuning", Figures: j.curveFigures()},
		confusionSection(r.Score),
		{Heading: "Worst mistakes", Text: "The test samples that the model was surest of, and wrong.", Thumbnails: mistakes},
	}
	return j.folder().writeReport(report.Page{
		Title: "Run " + filepath.Base(j.Dir),
		Lead: fmt.Sprintf("Test error %v, after %.1f s of pretraining and %.1f s of fine-tuning.",
			r.Score, r.PretrainSeconds, r.FinetuneSeconds),
		Sections: slices.DeleteFunc(sections, func(s report.Section) bool { return len(s.Facts)+len(s.Rows)+len(s.Figures)+len(s.Thumbnails) == 0 }),
	})
}

// filterFigures shows the filters at the start and after each phase.
func (h *History) filterFigures(file, caption string) (figures []report.Figure) {
	for _, f := range []struct {
		file, caption string
		filters       *graph.Tensor
	}{
		{"filters-start.png", "At the start", h.StartFilters},
		{"filters-pretrained.png", "After pretraining", h.PretrainedFilters},
		{"filters.png", "After fine-tuning", h.FinalFilters},
	} {
		if f.filters != nil {
			figures = append(figures, report.Figure{File: file + f.file, Caption: f.caption + caption, Data: picture.PNG(picture.Filters(f.filters))})
		}
	}
	return figures
}

func (h *History) competitionFigures() (figures []report.Figure) {
	const mostLayers = 6
	for i, layer := range h.Layers[:min(len(h.Layers), mostLayers)] {
		if layer.Examples != nil && h.PretrainedFilters != nil {
			figures = append(figures, report.Figure{File: "patches.png", Data: picture.PNG(wonPatches(h.PretrainedFilters, layer.Examples)),
				Caption: "Each row: one of the first pretrained filters, then patches that it wins."})
		}
		var wins []float64
		for _, n := range layer.Wins {
			wins = append(wins, float64(n))
		}
		figures = append(figures, report.Figure{File: fmt.Sprintf("wins-%d.svg", i+1), Data: report.Bars("filter", "patches won", wins),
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
		tiles = append(tiles, picture.Filter(filters.Floats[f*graph.Size(shape):][:graph.Size(shape)], shape))
		for _, patch := range patches {
			tiles = append(tiles, picture.Tile(patch, shape, slices.Min(patch), slices.Max(patch)))
		}
		tiles = append(tiles, make([]image.Image, columns-1-len(patches))...)
	}
	return picture.Grid(tiles, columns)
}

// curve returns a value of the metrics that have it, against their steps.
func (h *History) curve(name string, value func(Metric) (float64, bool)) report.Curve {
	c := report.Curve{Name: name, Runs: make([][]float64, 1)}
	for _, m := range h.Metrics {
		if v, ok := value(m); ok {
			c.X, c.Runs[0] = append(c.X, float64(m.Step)), append(c.Runs[0], v)
		}
	}
	return c
}

func testPercent(m Metric) (float64, bool) {
	return 100 * cmp.Or(m.Test, &Measure{}).Error, m.Test != nil
}

func (h *History) curveFigures() (figures []report.Figure) {
	add := func(file, unit, caption string, curves ...report.Curve) {
		if curves = slices.DeleteFunc(curves, func(c report.Curve) bool { return len(c.X) < 2 }); len(curves) > 0 {
			figures = append(figures, report.Figure{File: file, Caption: caption, Data: report.Curves("step", unit, curves)})
		}
	}
	add("loss.svg", "loss", "Training loss.", h.curve("", func(m Metric) (float64, bool) { return m.Loss, m.Step > 0 }))
	add("error.svg", "error, %", "Error along the way.", h.curve("test", testPercent),
		h.curve("validation", func(m Metric) (float64, bool) {
			return 100 * cmp.Or(m.Validation, &Measure{}).Error, m.Validation != nil
		}))
	return figures
}

func confusionSection(s Score) report.Section {
	const widest = 30
	if len(s.Classes) > widest {
		rows := [][]report.Cell{report.Row("class", "taken for", "times")}
		for _, m := range s.Commonest(widest) {
			rows = append(rows, report.Row(m.Class, m.TakenFor, fmt.Sprint(m.Times)))
		}
		return report.Section{Heading: "Commonest mistakes", Text: confusionFile + " has the whole confusion matrix.", Rows: rows}
	}
	rows := [][]report.Cell{report.Row("", "recall")}
	for i, class := range s.Classes {
		rows[0] = append(rows[0], report.Cell{Text: class.Name})
		row := report.Row(class.Name, fmt.Sprintf("%.0f%%", 100*class.Recall))
		for given, count := range s.Confusion[i] {
			// The root lets a few mistakes show.
			cell := report.Cell{Text: fmt.Sprint(count), Bad: math.Sqrt(float64(count) / float64(max(class.Samples, 1)))}
			if given == i {
				cell.Good, cell.Bad = class.Recall, 0
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	return report.Section{Heading: "Confusion", Text: "Each row is a true class, and each column a prediction.", Rows: rows}
}

func worstMistakes(set *dataset.Set, predictions []train.Prediction) (figures []report.Figure, err error) {
	const most = 18
	if set.Len() == 0 {
		return nil, nil
	}
	var wrong []int
	for i, p := range predictions {
		if p.Class != set.Label(i) {
			wrong = append(wrong, i)
		}
	}
	slices.SortStableFunc(wrong, func(a, b int) int { return cmp.Compare(predictions[b].Probability, predictions[a].Probability) })
	sample, planes := make([]float32, set.SampleSize()), make([]float32, set.SampleSize())
	for _, i := range wrong[:min(len(wrong), most)] {
		if err := set.Read(i, sample); err != nil {
			return nil, err
		}
		kernel.TransposeWords(kernel.Size{Rows: len(sample) / set.Shape[0], Cols: set.Shape[0]}, planes, sample)
		var low, high float32 = 0, 1
		if set.Signal {
			low, high = slices.Min(planes), slices.Max(planes)
		}
		p := predictions[i]
		figures = append(figures, report.Figure{Data: picture.PNG(picture.Tile(planes, set.Shape, low, high)),
			Caption: fmt.Sprintf("%s taken for %s (%.0f%%)\n%s", set.Classes[set.Label(i)], set.Classes[p.Class], 100*p.Probability, filepath.Base(set.Name(i)))})
	}
	return figures, nil
}
