package sheet

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// readJSON reads objects, one after another or in a list, as a row each. A lone
// object is also read as a dictionary, with a row for each key and value.
func readJSON(content string) ([]Reading, error) {
	decoder := json.NewDecoder(strings.NewReader(content))
	decoder.UseNumber()
	isList := strings.HasPrefix(strings.TrimSpace(content), "[")
	if isList {
		_, _ = decoder.Token() // the bracket
	}
	table := objects{columns: map[place]int{}, headings: []string{}}
	var value any
	line, counted, count := 1, 0, 0
	for ; decoder.More(); count++ {
		start := len(content) - len(strings.TrimLeft(content[decoder.InputOffset():], ", \t\n"))
		line, counted, value = line+strings.Count(content[counted:start], "\n"), start, nil
		if err := decoder.Decode(&value); err != nil {
			return nil, fmt.Errorf("line %d is not JSON: %w", line, err)
		}
		if err := table.add(line, value); err != nil {
			return nil, err
		}
	}
	if rest := strings.TrimSpace(content[decoder.InputOffset():]); rest != "]" && (isList || rest != "") {
		return nil, fmt.Errorf("the JSON does not end properly after line %d", line)
	}
	readings := table.reading(table.headings)
	if dictionary, ok := value.(map[string]any); ok && count == 1 && !isList {
		pairs, err := pairsOf(dictionary)
		return append(readings, pairs...), err
	}
	return readings, nil
}

// objects is a table with a column for each place at which a value lies in an
// object. Its heading is the innermost key.
type objects struct {
	grid
	columns  map[place]int
	headings []string
}

// place is a key within the object of a column.
type place struct {
	parent int
	key    string
}

func (t *objects) add(line int, object any) error {
	values := map[int][]string{}
	t.flatten(object, -1, values)
	cells := make([]string, len(t.headings))
	for column, list := range values {
		cells[column] = listCell(list)
	}
	return t.grid.add(line, cells)
}

func (t *objects) flatten(value any, column int, values map[int][]string) {
	switch value := value.(type) {
	case nil:
	case []any:
		for _, item := range value {
			t.flatten(item, column, values)
		}
	case map[string]any:
		if column >= 0 {
			t.headings[column] = "" // its values lie in other columns
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			t.flatten(value[key], t.column(place{column, key}), values)
		}
	default:
		if column < 0 {
			column = t.column(place{column, ""})
		}
		values[column] = append(values[column], fmt.Sprint(value))
	}
}

func (t *objects) column(at place) int {
	if _, known := t.columns[at]; !known {
		t.columns[at], t.headings = len(t.headings), append(t.headings, at.key)
	}
	return t.columns[at]
}

// pairsOf reads {"a.jpg": "cat"} and {"cat": ["a.jpg"]}. Their lines count the pairs.
func pairsOf(dictionary map[string]any) ([]Reading, error) {
	var pairs grid
	for _, key := range slices.Sorted(maps.Keys(dictionary)) {
		items, isList := dictionary[key].([]any)
		if !isList {
			items = []any{dictionary[key]}
		}
		for _, item := range items {
			switch item.(type) {
			case string, json.Number, bool:
				if err := pairs.add(len(pairs.rows)+1, []string{key, fmt.Sprint(item)}); err != nil {
					return nil, err
				}
			}
		}
	}
	return pairs.reading(nil), nil
}
