package main

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"image/png"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

// writeUnsorted makes one folder of digits, each named by its class and then by what could pass for markup.
func writeUnsorted(t *testing.T, dir string, count int) {
	sorted := t.TempDir()
	writeDigits(sorted, count)
	must(0, os.MkdirAll(dir, 0o755))
	for _, path := range must(filepath.Glob(filepath.Join(sorted, "*", "*"))) {
		name := filepath.Base(filepath.Dir(path)) + " &lt;b&gt; " + filepath.Base(path)
		must(0, os.Rename(path, filepath.Join(dir, name)))
	}
}

func digitOf(file string) string { return filepath.Base(file)[:1] }

// tableIn returns the rows of labels.csv: number, file, label and chosen.
func tableIn(dir string) [][]string {
	content := bytes.TrimPrefix(must(os.ReadFile(filepath.Join(dir, "labels.csv"))), []byte("\ufeff"))
	return must(csv.NewReader(bytes.NewReader(content)).ReadAll())[1:]
}

// saveTable writes labels.csv as a spreadsheet does.
func saveTable(dir string, rows [][]string) {
	var content bytes.Buffer
	writer := csv.NewWriter(&content)
	writer.UseCRLF = true
	must(0, writer.WriteAll(append([][]string{{"number", "file", "label", "chosen"}}, rows...)))
	must(0, os.WriteFile(filepath.Join(dir, "labels.csv"), content.Bytes(), 0o644))
}

// fillIn gives each row of labels.csv its true class.
func fillIn(dir string) {
	rows := tableIn(dir)
	for _, row := range rows {
		row[2] = digitOf(row[1])
	}
	saveTable(dir, rows)
}

func labelsIn(dir string) map[string]string {
	labels := map[string]string{}
	for _, row := range tableIn(dir) {
		labels[row[1]] = row[2]
	}
	return labels
}

// serve starts a label command, and returns once its page is ready.
func serve(t *testing.T, dir, line string) (cmd *exec.Cmd, url string) {
	cmd = command(t, dir, line)
	cmd.Stderr = new(bytes.Buffer)
	out := bufio.NewReader(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	url, err := out.ReadString('\n')
	if url = strings.TrimSpace(url); err != nil {
		t.Fatalf("%s: %v\n%s", line, cmd.Wait(), cmd.Stderr)
	}
	for status(t, "GET", url+"labels/latest", "", nil) != http.StatusOK {
		time.Sleep(50 * time.Millisecond)
	}
	return cmd, url
}

func status(t *testing.T, method, url, body string, change func(*http.Request)) int {
	request := must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))
	if change != nil {
		change(request)
	}
	response := must(http.DefaultClient.Do(request))
	response.Body.Close()
	return response.StatusCode
}

func awaitText(tab testenv.Tab, selector, text string) {
	tab.Await(fmt.Sprintf("%s.some(e => e.checkVisibility() && e.innerText.includes(%q))", all(selector), text))
}

func all(selector string) string { return fmt.Sprintf("[...document.querySelectorAll(%q)]", selector) }

func shownFile(tab testenv.Tab) string { return tab.Eval("document.getElementById('file').innerText") }

// TestLabelling takes one folder from no labels to a model. Its parts follow each other.
func TestLabelling(t *testing.T) {
	dir := t.TempDir()
	writeUnsorted(t, filepath.Join(dir, "unsorted"), 300)
	for _, part := range []struct {
		name string
		run  func(*testing.T, string)
	}{{"pick", testPick}, {"guards", testGuards}, {"review", testReview}, {"keys", testKeys}} {
		if !t.Run(part.name, func(t *testing.T) { part.run(t, dir) }) {
			return
		}
	}
}

func testPick(t *testing.T, dir string) {
	for _, path := range must(filepath.Glob(filepath.Join(dir, "unsorted", "*"))) {
		must(0, os.Link(path, path+".copy.png"))
	}
	originals := map[string]bool{}
	for round, line := range []string{"--data unsorted --count 40", "--data labels.csv --count 60"} {
		var picked struct {
			Files []string
			Sheet string
		}
		must(0, json.Unmarshal(succeed(t, dir, "wtaonnx pick --json "+line), &picked))
		rows := tableIn(dir)
		for i, file := range picked.Files {
			must(os.Stat(filepath.Join(dir, file)))
			if originals[strings.TrimSuffix(file, ".copy.png")] = true; rows[40*round+i][1] != filepath.ToSlash(file) {
				t.Errorf("pick %d is %s, but its row is %q", i, file, rows[40*round+i])
			}
		}
		for i, row := range rows {
			if (row[2] == digitOf(row[1])) != (i < 40*round) || (row[3] == "random") != (i%5 == 4) {
				t.Errorf("after round %d, row %d is %q", round, i, row)
			}
		}
		sheet := must(png.DecodeConfig(bytes.NewReader(must(os.ReadFile(filepath.Join(dir, picked.Sheet))))))
		if sheet.Height/188 != len(picked.Files)/10 {
			t.Errorf("the sheet of %d picks is %d high", len(picked.Files), sheet.Height)
		}
		fillIn(dir)
	}
	classes := slices.Compact(slices.Sorted(maps.Values(labelsIn(dir))))
	if len(originals) != 100 || len(classes) != 10 {
		t.Errorf("100 picks are of %d images, in the classes %v", len(originals), classes)
	}
}

func testGuards(t *testing.T, dir string) {
	before := labelsIn(dir)
	_, url := serve(t, dir, "wtaonnx label --data unsorted")
	root := url[:strings.LastIndex(url[:len(url)-1], "/")+1]
	if !strings.HasPrefix(root, "http://127.0.0.1:") || len(url)-len(root) < 26 {
		t.Errorf("the address is %s", url)
	}
	const rename = `{"was": "7", "class": "seven"}`
	for name, got := range map[string]int{
		"no token":      status(t, "GET", root+"state", "", nil),
		"another token": status(t, "POST", url[:len(url)-2]+"-/actions/rename", rename, nil),
		"another host":  status(t, "GET", url+"state", "", func(r *http.Request) { r.Host = "example.test" }),
		"another origin": status(t, "POST", url+"actions/rename", rename,
			func(r *http.Request) { r.Header.Set("Origin", "http://127.0.0.1:1") }),
		"a change by GET":     status(t, "GET", url+"actions/rename", rename, nil),
		"a path":              status(t, "GET", url+"pictures/large/..%2Flabels.csv", "", nil),
		"a sample too many":   status(t, "GET", url+"pictures/large/300", "", nil),
		"a name for no label": status(t, "POST", url+"actions/rename", `{"was": "7", "class": "n/a"}`, nil),
	} {
		if got/100 != 4 {
			t.Errorf("%s gets the status %d", name, got)
		}
	}
	got := status(t, "GET", url+"pictures/large/299", "", nil)
	if got != http.StatusOK || !maps.Equal(labelsIn(dir), before) {
		t.Errorf("a picture gets the status %d, or the labels have changed", got)
	}
}

func testReview(t *testing.T, dir string) {
	rows := tableIn(dir)
	wrong := rows[slices.IndexFunc(rows, func(row []string) bool { return row[2] == "1" })]
	wrong[2] = "0"
	saveTable(dir, rows)
	cmd, url := serve(t, dir, "wtaonnx label --data unsorted")
	tab := testenv.Browse(t, url)
	awaitText(tab, "#interval", "20 random checks")
	tab.Await("document.getElementById('curve-line').points.length > 3")

	file, suggested := shownFile(tab), tab.Eval("document.querySelector('#guesses .primary span').innerText")
	tab.Type("\n")
	awaitText(tab, "#labelled", "101 labels")
	if got := labelsIn(dir)[file]; got != suggested {
		t.Errorf("Enter gave %q, but %q was suggested", got, suggested)
	}

	tab.Type("r")
	awaitText(tab, "#suspects .current", "labelled")
	position := tab.Eval(fmt.Sprintf("%s.findIndex(e => e.title == %q)", all("article"), wrong[1]))
	if !slices.Contains([]string{"0", "1", "2"}, position) {
		t.Fatalf("the wrong label is suspect %s", position)
	}
	for range position[0] - '0' {
		tab.Press("ArrowRight")
	}
	tab.Type("\n")
	if awaitText(tab, ".corrected", "Now 1"); labelsIn(dir)[wrong[1]] != "1" {
		t.Errorf("the correction is not in the table")
	}

	tab.Type("f")
	awaitText(tab, "#command", "wtaonnx train")
	line := tab.Eval("document.getElementById('command').innerText")
	tab.Type("q")
	if err := cmd.Wait(); err != nil || !strings.Contains(fmt.Sprint(cmd.Stderr), "Next: "+line) {
		t.Fatalf("it ended with %v:\n%s", err, cmd.Stderr)
	}
	var result struct {
		Classes []any
		Tested  int `json:"test_samples"`
		Samples struct{ Train int }
	}
	must(0, json.Unmarshal(succeed(t, dir, line+" --json --steps 0"), &result))
	if len(result.Classes) != 10 || result.Samples.Train != 101 || result.Tested != 20 {
		t.Errorf("training must learn from all labels, and estimate by the random ones: %+v", result)
	}
}

// testKeys starts from no labels. Whenever the page shows a count, the table must have just the labels wanted.
func testKeys(t *testing.T, dir string) {
	must(0, os.Remove(filepath.Join(dir, "labels.csv")))
	cmd, url := serve(t, dir, "wtaonnx label --data unsorted")
	tab, want := testenv.Browse(t, url), map[string]string{}
	check := func(tab testenv.Tab) {
		t.Helper()
		tab.Await(fmt.Sprintf("parseInt(document.getElementById('labelled')?.innerText) == %d", len(want)))
		if got := labelsIn(dir); !maps.Equal(got, want) {
			t.Fatalf("the table has %q, want %q", got, want)
		}
	}
	give := func(tab testenv.Tab, keys, class string) {
		t.Helper()
		want[shownFile(tab)] = class
		tab.Type(keys)
		check(tab)
	}
	const markup = `=<img src=x onerror="throw 1">`
	awaitText(tab, "#prompt", "Name its class")
	tab.Await("[...document.images].every(image => image.naturalWidth > 0) && document.images.length == 11")
	give(tab, "cat\n", "cat")
	give(tab, "n"+markup+"\n", "'"+markup)
	awaitText(tab, "#classes li", markup)

	skipped := shownFile(tab)
	tab.Type("s")
	awaitText(tab, "#undo", "skipping")
	tab.Type("2uu")
	awaitText(tab, "#message", "Undid skipping")
	if check(tab); shownFile(tab) != skipped {
		t.Errorf("undoing shows %s, not %s", shownFile(tab), skipped)
	}

	tab.Type("g ")
	awaitText(tab, "#group-caption", "ticked")
	tab.Await("document.querySelectorAll('[aria-checked=false]').length == 1")
	for file := range strings.Lines(tab.Eval(all("[aria-checked=true]") + ".map(e => e.title + '\\n').join('')")) {
		want[strings.TrimSpace(file)] = "cat"
	}
	give(tab, "1", "cat")

	tab.Type("e2dog\n+owl\n")
	awaitText(tab, "#classes li", "owl")
	for file, class := range want {
		want[file] = strings.Replace(class, "'"+markup, "dog", 1)
	}
	oldCopy := tableIn(dir)
	give(tab, "3", "owl")

	second := tab.Open(url)
	check(second)
	give(second, "nDog\n", "dog")
	check(tab)

	oldCopy[0][2], want[oldCopy[0][1]] = "fox", "fox"
	saveTable(dir, oldCopy)
	awaitText(tab, "#classes li", "fox")
	give(tab, "4", "fox")

	must(0, cmd.Process.Kill())
	awaitText(tab, "#problem", "does not answer")
	_, url = serve(t, dir, "wtaonnx label --data unsorted")
	tab.Go(url)
	tab.Await(fmt.Sprintf("location.href == %q", url))
	check(tab)
}

func TestLabellingSounds(t *testing.T) {
	dir := t.TempDir()
	must(0, os.Mkdir(filepath.Join(dir, "tones"), 0o755))
	sox := testenv.Require(t, "WTAONNX_SOX")
	for i := range 12 {
		succeed(t, dir, fmt.Sprintf("%s -n -r 8000 tones/%d.flac synth 0.2 sine %d", sox, i, 300+100*i))
	}
	succeed(t, dir, "wtaonnx pick --data tones --count 3")
	_, url := serve(t, dir, "wtaonnx label --data tones")
	tab := testenv.Browse(t, url)
	awaitText(tab, "#file", tableIn(dir)[0][1])
	tab.Type("low\n")
	awaitText(tab, "#file", tableIn(dir)[1][1])
	tab.Await("(audio => audio.duration == 0.25 && audio.played.length > 0)(document.querySelector('audio'))")
}
