package text

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestCellsAreNoFormulasAndReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`['=+@ \ta1-]{0,5}`).Draw(t, "text")
		if cell := Cell(text); FromCell(cell) != text || strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
			t.Errorf("%q becomes %q, and then %q", text, cell, FromCell(cell))
		}
	})
}
