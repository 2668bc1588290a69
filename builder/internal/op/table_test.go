package op

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"testing"
)

//go:generate go test -run TestManualListsTheOperators -update

var update = flag.Bool("update", false, "rewrite the table in docs/operators.md")

func TestManualListsTheOperators(t *testing.T) {
	const path, header = "../../../docs/operators.md", "| operator | also on integer constants | limits |"
	table := header + "\n|---|---|---|\n"
	for _, name := range Names() {
		integers := ""
		if definitions[name].firstInteger == 0 {
			integers = "yes"
		}
		table += fmt.Sprintf("| %s | %s | %s |\n", name, integers, definitions[name].note)
	}
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	current := regexp.MustCompile(regexp.QuoteMeta(header) + `.*\n(\|.*\n)*`)
	if *update {
		if err := os.WriteFile(path, current.ReplaceAllLiteral(page, []byte(table)), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(current.Find(page)) != table {
		t.Error("the table in docs/operators.md is stale: run go generate ./builder/internal/op")
	}
}
