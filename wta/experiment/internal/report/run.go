package report

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

func confusionSection(s train.Score) Section {
	const widest = 30
	if len(s.Classes) > widest {
		rows := [][]Cell{Row("class", "taken for", "times")}
		for _, m := range s.Commonest(widest) {
			rows = append(rows, Row(m.Class, m.TakenFor, fmt.Sprint(m.Times)))
		}
		return Section{Heading: "Commonest mistakes", Text: "confusion.csv has the whole confusion matrix.", Rows: rows}
	}
	rows := [][]Cell{Row("", "recall")}
	for i, class := range s.Classes {
		rows[0] = append(rows[0], Cell{Text: class.Name})
		row := Row(class.Name, fmt.Sprintf("%.0f%%", 100*class.Recall))
		for given, count := range s.Confusion[i] {
			// The root lets a few mistakes show.
			cell := Cell{Text: fmt.Sprint(count), Bad: math.Sqrt(float64(count) / float64(max(class.Samples, 1)))}
			if given == i {
				cell.Good, cell.Bad = class.Recall, 0
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	return Section{Heading: "Confusion", Text: "Each row is a true class, and each column a prediction.", Rows: rows}
}

func worstMistakes(set *dataset.Set, predictions []train.Prediction) (figures []Figure, err error) {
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
	slices.SortStableFunc(wrong, func(a, b int) int {
		return cmp.Compare(predictions[b].Probability, predictions[a].Probability)
	})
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
		figures = append(figures, Figure{Data: PNG(Tile(planes, set.Shape, low, high)),
			Caption: fmt.Sprintf("%s taken for %s (%.0f%%)\n%s", set.Classes[set.Label(i)], set.Classes[p.Class],
				100*p.Probability, filepath.Base(set.Name(i)))})
	}
	return figures, nil
}

// Run is a finished run, as its page shows it.
type Run struct {
	Name    string
	Facts   [][2]string
	History *recipe.History
	Score   train.Score
	// Predictions are those for the samples of Test.
	Test        *dataset.Set
	Predictions []train.Prediction
}

// Page lays the run out.
func (r Run) Page() (Page, error) {
	mistakes, err := worstMistakes(r.Test, r.Predictions)
	sections := []Section{
		{Heading: "Recipe", Facts: r.Facts},
		{Heading: "First layer's filters", Figures: FilterFigures(r.History, "", "")},
		{Heading: "Competition", Figures: competitionFigures(r.History)},
		{Heading: "Fine-tuning", Figures: curveFigures(r.History)},
		confusionSection(r.Score),
		{Heading: "Worst mistakes", Text: "The test samples that the model was surest of, and wrong.",
			Thumbnails: mistakes},
	}
	return Page{
		Title: "Run " + r.Name,
		Lead: fmt.Sprintf("Test error %v, after %.1f s of pretraining and %.1f s of fine-tuning.",
			r.Score, r.History.PretrainSeconds, r.History.FinetuneSeconds),
		Sections: slices.DeleteFunc(sections, func(s Section) bool {
			return len(s.Facts)+len(s.Rows)+len(s.Figures)+len(s.Thumbnails) == 0
		}),
	}, err
}
