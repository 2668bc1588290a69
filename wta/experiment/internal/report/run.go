package report

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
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
	long := func(c train.ClassScore) bool { return len(c.Name)*len(s.Classes) > 80 }
	return Section{Heading: "Confusion", Text: "Each row is a true class, and each column a prediction.", Rows: rows,
		Upright: slices.ContainsFunc(s.Classes, long)}
}

// Run is a finished run, as its page shows it.
type Run struct {
	Name    string
	Facts   [][2]string
	History *recipe.History
	Model   *graph.Model
	Threads int
	// Choices says what the checks chose, in a line each.
	Choices []string
	// Evaluation is that of Model on Test or, if CrossValidated, of heads that did not see those labels.
	CrossValidated bool
	Test           *dataset.Set
	Evaluation     *train.Evaluation
	// Probabilities has a row for each sample of Tried, from a model that did not see its label.
	Tried         *dataset.Set
	Probabilities [][]float32
}

// Page lays the run out, with what a user can act on first.
func (r Run) Page(ctx context.Context) (Page, error) {
	score := r.Evaluation.Score(r.Test)
	mistakes, err := r.mistakes(ctx, score)
	suspects, suspectsErr := r.suspects()
	times := fmt.Sprintf("%.1f s of pretraining, %.1f s of fine-tuning", r.History.PretrainSeconds,
		r.History.FinetuneSeconds)
	var choices [][2]string
	for _, line := range r.Choices {
		topic, reason, _ := strings.Cut(line, ": ")
		choices = append(choices, [2]string{topic, reason})
	}
	page := Page{Title: "Run " + r.Name, Lead: fmt.Sprintf("The test error is %v.", score), Sections: []Section{
		mistakes,
		suspects,
		confusionSection(score),
		{Heading: "First layer's filters", Figures: FilterFigures(r.History, "", "")},
		{Heading: "Competition", Figures: competitionFigures(r.History)},
		{Heading: "Fine-tuning", Figures: curveFigures(r.History)},
		{Heading: "Recipe", Facts: append(slices.Clip(r.Facts), [2]string{"time", times})},
		{Heading: "What the labels chose", Facts: choices},
	}}
	if score.Samples > 0 {
		kind, samples := "Test", "samples that the model did not learn from"
		if r.CrossValidated {
			kind, samples = "Estimated", "labels, each left out in turn"
		}
		page.Headline = kind + " error " + score.Percent(score.Error)
		page.Lead = fmt.Sprintf("95%% interval %s to %s, on %d %s.", score.Percent(score.Interval[0]),
			score.Percent(score.Interval[1]), score.Samples, samples)
	}
	page.Sections = slices.DeleteFunc(page.Sections, func(s Section) bool {
		return len(s.Facts)+len(s.Rows)+len(s.Figures)+len(s.Thumbnails)+len(s.Groups) == 0
	})
	return page, cmp.Or(err, suspectsErr)
}
