package runstore

import (
	"bytes"
	"encoding/csv"
	"strconv"

	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/internal/text"
	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

func (f Folder) writeCSV(file string, rows [][]string) error {
	var content bytes.Buffer
	if err := csv.NewWriter(&content).WriteAll(rows); err != nil {
		return err
	}
	return f.Write(file, content.Bytes())
}

func metricsTable(metrics []recipe.Metric) [][]string {
	number := func(v float64) string { return strconv.FormatFloat(v, 'g', 6, 64) }
	rows := [][]string{{"step", "seconds", "loss", "rate",
		"validation_error", "validation_balanced_error", "validation_loss", "test_error", "test_balanced_error",
		"test_loss"}}
	for _, m := range metrics {
		row := []string{strconv.Itoa(m.Step), number(m.Seconds), number(m.Loss), number(m.Rate)}
		if m.Step == 0 {
			row[2], row[3] = "", ""
		}
		for _, measure := range []*recipe.Measure{m.Validation, m.Test} {
			if measure == nil {
				row = append(row, "", "", "")
			} else {
				row = append(row, number(measure.Error), number(measure.BalancedError), number(measure.Loss))
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// SaveConfusion writes the counts by class.
func (f Folder) SaveConfusion(s train.Score) error {
	rows := [][]string{{"true \\ predicted"}}
	for i, class := range s.Classes {
		rows[0] = append(rows[0], text.Cell(class.Name))
		row := []string{text.Cell(class.Name)}
		for _, count := range s.Confusion[i] {
			row = append(row, strconv.Itoa(count))
		}
		rows = append(rows, row)
	}
	return f.writeCSV(confusionFile, rows)
}
