package compare

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/report"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/runstore"
	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

func (t Trial) name() string {
	return strings.TrimPrefix(fmt.Sprintf("%s, %d labels", t.Preset, t.Labels), ", ")
}

// Table returns the comparison as rows of text, the first with the headings.
func (c *Comparison) Table() [][]string {
	rows := [][]string{{"trial", "rule", "test error", "cross-validated error", "paper's", "change, points", "verdict",
		"target", "steps to it", "seconds to it", "pretraining, s"}}
	for _, t := range c.Trials {
		for _, k := range t.Conditions {
			rows = append(rows, t.row(k))
		}
	}
	for column := range slices.Backward(rows[0]) {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	return rows
}

func (t Trial) row(k Condition) []string {
	var tested, validated, paper, change, target, steps, seconds string
	if tested = k.Error.format("%.*f%% ± %.*f"); t.CrossValidated {
		tested, validated = "", tested
	}
	if k.Published > 0 {
		paper = fmt.Sprintf("%.1f%%", 100*k.Published)
	}
	if k.Change != nil {
		change = k.Change.format("%+.*f ± %.*f")
	}
	if t.hasCurves() {
		target, steps = fmt.Sprintf("%.3g%%", 100*t.Target), "never"
	}
	if k.ToTarget != nil {
		steps, seconds = fmt.Sprintf("%.0f", k.ToTarget.Steps), fmt.Sprintf("%.1f", k.ToTarget.Seconds)
	}
	return []string{t.name(), k.Rule, tested, validated, paper, change, string(k.Verdict), target, steps, seconds,
		fmt.Sprintf("%.1f", k.PretrainSeconds)}
}

// format fills a pattern in with the mean and the margin, in points, and with the decimals that the margin supports.
func (e Estimate) format(pattern string) string {
	decimals := train.Decimals(2 * e.Margin)
	return fmt.Sprintf(pattern, decimals, 100*e.Mean, decimals, 100*e.Margin)
}

// Page lays the comparison out.
func (c *Comparison) Page() report.Page {
	table := report.Section{Heading: "Results",
		Text: fmt.Sprintf("Means over %d seeds, with 95%% confidence intervals. "+
			"The change is from the control, whose rule is none. The seconds to the target count pretraining.",
			c.Seeds)}
	for _, row := range c.Table() {
		cells := report.Row(row...)
		for i, text := range row {
			cells[i].Good, cells[i].Bad = map[Verdict]float64{Helps: 1}[Verdict(text)],
				map[Verdict]float64{Harms: 1}[Verdict(text)]
		}
		table.Rows = append(table.Rows, cells)
	}
	page := report.Page{Title: "Comparison " + filepath.Base(c.Run), Sections: []report.Section{table}}
	for i, t := range c.Trials {
		for _, k := range t.Conditions[1:] {
			page.Lead += fmt.Sprintf("%s, rule %s: %s.\n", t.name(), k.Rule, k.Verdict)
		}
		page.Sections = append(page.Sections, t.sections(fmt.Sprintf("trial%d-", i+1))...)
	}
	return page
}

func (t Trial) sections(file string) []report.Section {
	var curves []report.Curve
	var trajectories []report.Trajectory
	var filters []report.Figure
	for _, k := range t.Conditions {
		curve, trajectory := report.Curve{Name: k.Rule}, report.Trajectory{Name: k.Rule}
		for _, r := range k.runs {
			// A run lacks a point where its outputs were not finite.
			if one := report.HistoryCurve(r.History, "", report.TestPercent); curve.X == nil ||
				slices.Equal(one.X, curve.X) {
				curve.X, curve.Runs = one.X, append(curve.Runs, one.Runs...)
			}
			// A test set that is held out differs from seed to seed.
			if r.TestFingerprint == k.runs[0].TestFingerprint && outputs(r.History) != nil {
				trajectory.Runs = append(trajectory.Runs, outputs(r.History))
			}
		}
		curves, trajectories = append(curves, curve), append(trajectories, trajectory)
		shown := recipe.History{FinalFilters: k.runs[0].History.FinalFilters}
		if k.Rule != "none" {
			shown.PretrainedFilters = k.runs[0].History.PretrainedFilters
		}
		filters = append(filters, report.FilterFigures(&shown, file+k.Rule+"-", ", rule "+k.Rule)...)
	}
	learning := report.Section{Heading: t.name() + ": learning", Facts: t.Conditions[1].runs[0].Facts}
	if len(curves[0].X) > 1 {
		learning.Figures = []report.Figure{
			{File: file + "error.svg", Data: report.Curves("step of fine-tuning", "test error, %", curves),
				Caption: "The mean over seeds, in a band from the best to the worst."},
			{File: file + "trajectories.svg", Data: report.Trajectories(trajectories),
				Caption: "Each run's outputs on fixed test samples as it learns, projected to two dimensions. A dot " +
					"marks its end."},
		}
	}
	return []report.Section{learning, {Heading: t.name() + ": first layer's filters",
		Text: "From the first seed. Each run has its own " + runstore.ReportFile +
			", with its mistakes, in its folder.", Figures: filters}}
}

func outputs(h *recipe.History) (points [][]float32) {
	for _, m := range h.Metrics {
		if m.Probabilities != nil {
			points = append(points, m.Probabilities)
		}
	}
	return points
}
