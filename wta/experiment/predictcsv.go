package experiment

import (
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/wtaonnx/wtaonnx/internal/text"
)

// WriteCSV writes a row for each prediction, in which a spreadsheet takes no name for a formula.
// It has the top likeliest classes or, if top is 0, the likeliest and then the probability of every class.
func WriteCSV(w io.Writer, predictions []Prediction, top int) error {
	var classes []string
	if i := slices.IndexFunc(predictions, func(p Prediction) bool { return p.Error == "" }); i >= 0 {
		classes = slices.Sorted(maps.Keys(predictions[i].Probabilities))
	}
	header := []string{"file", "class", "probability"}
	for rank := 2; rank <= min(top, len(classes)); rank++ {
		header = append(header, fmt.Sprint("class", rank), fmt.Sprint("probability", rank))
	}
	if top > 0 {
		classes = nil
	}
	for _, class := range classes {
		header = append(header, "p("+class+")")
	}
	table := csv.NewWriter(w)
	_ = table.Write(append(header, "unknown", "error")) // Error reports it
	for _, p := range predictions {
		probability := func(class string) string {
			return strconv.FormatFloat(float64(p.Probabilities[class]), 'f', 6, 32)
		}
		row := []string{text.Cell(p.File)}
		for _, class := range p.Likeliest(max(top, 1)) {
			row = append(row, text.Cell(class), probability(class))
		}
		for _, class := range classes[:min(len(classes), len(p.Probabilities))] {
			row = append(row, probability(class))
		}
		if p.Error == "" {
			row = append(row, strconv.FormatBool(p.Unknown))
		}
		_ = table.Write(slices.Concat(row, make([]string, len(header)+1-len(row)), []string{text.Cell(p.Error)}))
	}
	table.Flush()
	return table.Error()
}
