// Package report writes a run as one HTML page that needs no other file, no network and no
// script. The same run always gives the same bytes.
package report

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"

	"weft/lib/internal/canvas"
	"weft/lib/plot"
	"weft/lib/table"
)

//go:embed page.html
var pageTemplate string

// mostRows keeps a page quick to open.
const mostRows = 5000

const longestHint = 400

// Page is what a report holds. Whatever is empty is left out, and all text is shown as text.
type Page struct {
	Title, Summary string
	// Command reproduces the run, given the same Version. Seed may describe several.
	Command, Version, Seed string
	// Failure is the error that ended the run.
	Failure string
	// Notes say what was not used, or is not shown.
	Notes      []string
	Parameters *table.Table
	Plots      []*plot.Figure
	// Before and After are the sections on each side of the Tables.
	Before, After []Section
	Tables        []Table
	// Machines explains the run.
	Machines Machines
	// Script is the text that ran.
	Script string
}

// Table is rows under a heading.
type Table struct {
	Title string
	Rows  *table.Table
}

// Section is any of a paragraph, a list, a table and a file's text, in that order under a heading.
type Section struct {
	Title, Text string
	Items       []string
	Rows        *table.Table
	Listing     string
}

// Write writes the page.
func (p Page) Write(w io.Writer) error { return execute(w, "page", p) }

// execute fills in the page, or one of the templates that it defines.
func execute(w io.Writer, name string, data any) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"grid": newGrid,
		"text": func(text string) string { return strings.ToValidUTF8(text, "\uFFFD") },
		// XML, unlike HTML, refuses control characters.
		"hint": func(text string) string {
			lines := strings.Split(text, "\n")
			for i := range lines {
				lines[i] = canvas.Drawable(lines[i], longestHint)
			}
			return strings.Join(lines, "\n")
		},
		// A figure escapes the text in it.
		"svg":      func(f *plot.Figure) template.HTML { return template.HTML(f.SVG()) },
		"machines": Machines.sections,
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return page.ExecuteTemplate(w, name, data)
}

// grid is a table as the page shows it.
type grid struct {
	Columns []gridCell
	Rows    [][]gridCell
	LeftOut int
}

type gridCell struct {
	Text    string
	Numeric bool
}

// Long says whether the cell is a sentence, which may be folded.
func (c gridCell) Long() bool { return len(c.Text) > 60 }

func newGrid(t *table.Table) *grid {
	if t == nil || len(t.Rows) == 0 {
		return nil
	}
	rows := t.Rows[:min(len(t.Rows), mostRows)]
	g := &grid{Rows: make([][]gridCell, len(rows)), LeftOut: len(t.Rows) - len(rows)}
	for column, name := range t.Columns {
		numeric := slices.ContainsFunc(rows, func(row []any) bool {
			return column < len(row) && isNumber(row[column])
		})
		g.Columns = append(g.Columns, gridCell{name, numeric})
		for row := range rows {
			g.Rows[row] = append(g.Rows[row], gridCell{table.Readable(t.At(row, column)), numeric})
		}
	}
	return g
}

func isNumber(cell any) bool {
	_, number := cell.(float64)
	return number
}
