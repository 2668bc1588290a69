package report

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"html/template"
	"path"

	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/runstore"
)

// Page is a whole report. All its strings are shown as text, never as markup.
type Page struct {
	// Headline is the one result that stands out.
	Title, Headline, Lead string
	Sections              []Section
}

// Section shows whichever of its parts are set, in this order.
type Section struct {
	Heading, Text string
	// Rows is a table, whose first row has the headings.
	Rows [][]Cell
	// Upright turns the headings after the second, so that many long ones fit.
	Upright bool
	// Facts are names and their values.
	Facts   [][2]string
	Figures []Figure
	// Thumbnails are small pictures, which get no file of their own.
	Thumbnails []Figure
	Groups     []Group
}

// Group is a box with a few examples of something, and a longer list that the reader can unfold.
type Group struct {
	Heading    string
	Thumbnails []Figure
	// Summary stands for the folded Lines.
	Summary string
	Lines   []string
}

// Cell is one entry of a table.
type Cell struct {
	Text string
	// Good and Bad tint it, from 0 to 1.
	Good, Bad float64
}

// Row returns plain cells.
func Row(texts ...string) (cells []Cell) {
	for _, text := range texts {
		cells = append(cells, Cell{Text: text})
	}
	return cells
}

// Figure is a picture in SVG if its file's name says so, and otherwise in PNG.
type Figure struct {
	File, Caption string
	Data          []byte
}

// IsPlot reports whether the figure is in SVG.
func (f Figure) IsPlot() bool { return path.Ext(f.File) == ".svg" }

// URL returns the picture itself, as an address.
func (f Figure) URL() template.URL {
	kind := "png"
	if f.IsPlot() {
		kind = "svg+xml"
	}
	return template.URL("data:image/" + kind + ";base64," + base64.StdEncoding.EncodeToString(f.Data))
}

//go:embed page.html
var layout string

// Write puts the page in a folder, with each figure beside it.
func (p Page) Write(folder runstore.Folder) error {
	var page bytes.Buffer
	if err := template.Must(template.New("").Parse(layout)).Execute(&page, p); err != nil {
		return err
	}
	for _, section := range p.Sections {
		for _, f := range section.Figures {
			if err := folder.Write(f.File, f.Data); err != nil {
				return err
			}
		}
	}
	return folder.Write(runstore.ReportFile, page.Bytes())
}
