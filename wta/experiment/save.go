package experiment

import (
	"bytes"
	"encoding/csv"
	"strconv"
	"strings"
	"time"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/export"
)

// save writes the checkpoint. Every other file that changes follows from it,
// so a crash between the writes loses nothing.
func (j *job) save() error {
	data, err := j.encode()
	if err == nil {
		err = j.folder().write(checkpointFile, data)
	}
	if err == nil {
		err = j.folder().writeCSV(metricsFile, metricsTable(j.Metrics))
	}
	j.saved = time.Now()
	return err
}

// saveAll also writes the weights for other programs.
func (j *job) saveAll() error {
	if err := j.save(); err != nil {
		return err
	}
	for file, m := range map[string]*graph.Model{bestFile: j.chosen(), lastFile: j.last} {
		if err := export.WriteFile(j.folder().path(file), m, export.Options{}); err != nil {
			return err
		}
	}
	return nil
}

// firstFilters returns a copy of the first layer's weights, a filter in each
// row. Dense filters that see a whole sample get its shape.
func firstFilters(m *graph.Model) *graph.Tensor {
	layer := m.Layers()[0]
	filters, count := layer.Weight.Clone(), layer.Filters()
	size := len(filters.Floats) / count
	if layer.FiltersLast() {
		filters.Shape = []int{count, size}
		for i, w := range layer.Weight.Floats {
			filters.Floats[i%count*size+i/count] = w
		}
	}
	if len(filters.Shape) == 2 && size == graph.Size(m.Input.Shape) && !m.Input.ChannelsLast {
		filters.Shape = append([]int{count}, m.Input.Shape...)
	}
	return filters
}

func (f folder) writeCSV(file string, rows [][]string) error {
	var text bytes.Buffer
	if err := csv.NewWriter(&text).WriteAll(rows); err != nil {
		return err
	}
	return f.write(file, text.Bytes())
}

func metricsTable(metrics []Metric) [][]string {
	number := func(v float64) string { return strconv.FormatFloat(v, 'g', 6, 64) }
	rows := [][]string{{"step", "seconds", "loss", "rate",
		"validation_error", "validation_balanced_error", "validation_loss", "test_error", "test_balanced_error", "test_loss"}}
	for _, m := range metrics {
		row := []string{strconv.Itoa(m.Step), number(m.Seconds), number(m.Loss), number(m.Rate)}
		if m.Step == 0 {
			row[2], row[3] = "", ""
		}
		for _, measure := range []*Measure{m.Validation, m.Test} {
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

func confusionTable(s Score) [][]string {
	rows := [][]string{{"true \\ predicted"}}
	for i, class := range s.Classes {
		rows[0] = append(rows[0], textCell(class.Name))
		row := []string{textCell(class.Name)}
		for _, count := range s.Confusion[i] {
			row = append(row, strconv.Itoa(count))
		}
		rows = append(rows, row)
	}
	return rows
}

// textCell keeps a spreadsheet from taking a user's text for a formula.
func textCell(text string) string {
	if strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		return "'" + text
	}
	return text
}
