package dataset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/ndarray"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

// readLabels returns a label for each sample: numbers, strings or one-hot rows.
func (p pair) readLabels() ([]string, error) {
	if p.samples.IsText() || len(p.samples.Shape) == 1 {
		return nil, fmt.Errorf("%s holds strings or single numbers, not samples", p.samples.file.Name())
	}
	if p.labels == nil {
		return make([]string, p.samples.Len()), nil
	}
	labels, name := p.labels.Array, p.labels.file.Name()
	if labels.Len() != p.samples.Len() {
		return nil, fmt.Errorf("%s has %s, but %s has %s", p.samples.file.Name(), count(p.samples.Len(), "sample"),
			name, count(labels.Len(), "label"))
	}
	read := plainLabels
	if labels.RowSize() > 1 {
		read = oneHotLabels
	}
	texts, err := read(labels)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return texts, nil
}

func plainLabels(a *ndarray.Array) ([]string, error) {
	texts, err := a.Strings()
	for i, text := range texts {
		if a.IsText() {
			texts[i] = norm.NFC.String(strings.TrimSpace(text))
		} else if _, err := strconv.Atoi(text); err != nil {
			return nil, fmt.Errorf("label %d is %s, not a whole number; -1 marks a sample without a label", i, text)
		}
	}
	return texts, err
}

// oneHotLabels takes a row of zeros as no label.
func oneHotLabels(a *ndarray.Array) ([]string, error) {
	if len(a.Shape) != 2 || a.IsText() {
		return nil, fmt.Errorf("labels of shape %s are neither one for each sample nor one-hot rows",
			graph.FormatShape(a.Shape))
	}
	texts, width := make([]string, a.Len()), a.RowSize()
	var values []float32
	for rows := range slices.Chunk(linalg.Indices(a.Len()), max(runValues/width, 1)) {
		values = pixels.Sized(values, len(rows)*width)
		if err := a.Read(rows, values); err != nil {
			return nil, err
		}
		for i, row := range rows {
			for class, value := range values[i*width:][:width] {
				if value != 0 && (value != 1 || texts[row] != "") {
					return nil, fmt.Errorf("row %d is not one-hot: a sample has one class, marked 1", row)
				}
				if value == 1 {
					texts[row] = strconv.Itoa(class)
				}
			}
		}
	}
	return texts, nil
}

// classNames returns the names of numbered classes, if an array lists them.
func classNames(arrays []*namedArray) (classList, error) {
	for _, a := range arrays {
		if a.role == classNamesRole && a.RowSize() == 1 && !slices.Contains(words(a.file.Bare()), "file") {
			names, err := plainLabels(a.Array)
			return classList{names: names, file: a.file}, err
		}
	}
	return classList{}, nil
}
