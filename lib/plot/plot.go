// Package plot draws the columns of a table as lines with error bars, as a histogram or as a heat
// map: to SVG, PNG or PDF, or as text. The same rows always give the same bytes.
package plot

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"weft/lib/spell"
	"weft/lib/stats"
	"weft/lib/table"
)

// Kind is the sort of picture.
type Kind string

// The kinds of picture.
const (
	Lines     Kind = "lines"
	Histogram Kind = "histogram"
	HeatMap   Kind = "heatmap"
)

// Spec says which columns to draw. It is plain data, and costs nothing until Figure is called.
//
// Rows that fall on one point are replications: lines show their mean with its 95% interval, and
// a heat map their mean. A cell of Y may be a stats.Interval, the same in all those rows, which lines
// show instead. A point is hollow if a column called "saturated" is true there.
type Spec struct {
	Kind  Kind   `json:"kind"`
	Title string `json:"title,omitempty"`
	// X is the column along the bottom. It may hold text, except in a histogram.
	X string `json:"x"`
	// Y has a column for each line. A heat map has one, for its rows. A histogram may have one, of counts.
	Y []string `json:"y,omitempty"`
	// Error has a column of half widths for each of Y, or is empty.
	Error []string `json:"error,omitempty"`
	// By splits lines and histograms: one for each combination of these columns' values.
	By []string `json:"by,omitempty"`
	// Z is the column that colours a heat map.
	Z string `json:"z,omitempty"`
	// XLabel and YLabel replace the columns' names.
	XLabel string `json:"x_label,omitempty"`
	YLabel string `json:"y_label,omitempty"`
	LogX   bool   `json:"log_x,omitempty"`
	LogY   bool   `json:"log_y,omitempty"`
	LogZ   bool   `json:"log_z,omitempty"`
	// Bins is how many bars a histogram has. Zero chooses by the number of samples.
	Bins int `json:"bins,omitempty"`
}

// Figure is a Spec with its data, ready to draw.
type Figure struct {
	// Title is the Spec's, or one made from the columns' names.
	Title string

	kind    Kind
	x, y, z axis
	lines   []line
	cells   []cell
	// notes say what is marked and what is left out, and omissions only the latter.
	notes, omissions []string
}

// Omissions has a sentence for each value, line or option that the figure was given and does not show.
// The picture has them too.
func (f *Figure) Omissions() []string { return f.omissions }

func (f *Figure) note(text string) {
	if !slices.Contains(f.notes, text) {
		f.notes = append(f.notes, text)
	}
}

func (f *Figure) omit(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(f.notes, text) {
		f.notes, f.omissions = append(f.notes, text), append(f.omissions, text)
	}
}

// ErrNoData is Figure's error when no row has values that can be drawn.
var ErrNoData = errors.New("no row has values to draw")

// Figure reads the rows. Cells that are empty, infinite or off a log axis are left out.
func (s Spec) Figure(rows *table.Table) (*Figure, error) {
	if len(rows.Rows) == 0 {
		return nil, ErrNoData
	}
	f, r := &Figure{kind: s.Kind}, &reader{rows: rows}
	switch {
	case s.Kind == Lines && len(s.Y) > 0 && (len(s.Error) == 0 || len(s.Error) == len(s.Y)):
		f.addLines(s, r)
	case s.Kind == Histogram && len(s.Y) <= 1:
		f.addHistogram(s, r)
	case s.Kind == HeatMap && len(s.Y) == 1:
		f.addHeatMap(s, r)
	default:
		return nil, fmt.Errorf("cannot draw %q from %d y columns and %d error columns", s.Kind, len(s.Y), len(s.Error))
	}
	if len(f.lines)+len(f.cells) == 0 {
		r.fail(ErrNoData)
	}
	if r.err != nil {
		return nil, r.err
	}
	if r.unfit > 0 {
		f.omit("Values left out because they do not fit the axes: %d.", r.unfit)
	}
	if r.unplaced > 0 {
		f.omit("Values left out because their rows have no %s: %d.", drawable(r.lacking, longestName), r.unplaced)
	}
	f.Title = drawable(cmp.Or(s.Title, f.Title), longestTitle)
	f.x.label, f.y.label = drawable(cmp.Or(s.XLabel, f.x.label), longestTitle), drawable(cmp.Or(s.YLabel, f.y.label), longestLabel)
	return f, nil
}

// reader reads a table's cells, and keeps the first mistake.
type reader struct {
	rows  *table.Table
	err   error
	unfit int
	// unplaced counts values in rows that lack a column which would place them.
	unplaced int
	lacking  string
}

func (r *reader) countUnplaced(values []float64, places ...string) {
	columns := make([][]any, len(places))
	for i, place := range places {
		columns[i] = r.column(place)
	}
	for row, value := range values {
		if !math.IsNaN(value) && slices.ContainsFunc(columns, func(cells []any) bool { return cells[row] == nil }) {
			r.unplaced, r.lacking = r.unplaced+1, strings.Join(places, " or ")
		}
	}
}

func (r *reader) fail(err error) { r.err = cmp.Or(r.err, err) }

func (r *reader) has(name string) bool { return slices.Contains(r.rows.Columns, name) }

func (r *reader) hasValues(name string) bool {
	return r.has(name) && slices.ContainsFunc(r.column(name), func(cell any) bool { return cell != nil })
}

func (r *reader) column(name string) []any {
	cells := make([]any, len(r.rows.Rows))
	index := slices.Index(r.rows.Columns, name)
	if index < 0 {
		r.fail(fmt.Errorf("no column %q%s", name, spell.Hint(name, r.rows.Columns)))
		return cells
	}
	for row := range cells {
		cells[row] = r.rows.At(row, index)
	}
	return cells
}

// largest leaves room to take differences and squares.
const largest = 1e150

// numbers reads a column, with NaN for what cannot be drawn. True counts as 1, so a mean of booleans is a share.
func (r *reader) numbers(name string, log bool) []float64 {
	numbers := make([]float64, len(r.rows.Rows))
	texts, values := 0, 0
	for row, cell := range r.column(name) {
		n := math.NaN()
		switch cell := cell.(type) {
		case float64:
			n, values = cell, values+1
		case stats.Interval:
			n, values = cell.Mean, values+1
		case bool:
			if n, values = 0, values+1; cell {
				n = 1
			}
		case string:
			texts++
		}
		if cell != nil && (!(math.Abs(n) <= largest) || log && n < 1/largest) {
			n = math.NaN()
			r.unfit++
		}
		numbers[row] = n
	}
	if texts > 0 && values == 0 {
		r.fail(fmt.Errorf("the column %q holds text, where numbers are needed", name))
	}
	return numbers
}

// labels names each row by its values in some columns.
func (r *reader) labels(columns []string) []string {
	labels := make([]string, len(r.rows.Rows))
	for _, name := range columns {
		cells := r.column(name)
		for row, text := range distinctTexts(cells) {
			// A word such as "torus" explains itself, and "4" or "1KiB" does not.
			if _, flag := cells[row].(bool); flag || text != "" && strings.Contains("+-.0123456789", text[:1]) {
				text = name + " = " + text
			}
			labels[row] = join(labels[row], text)
		}
	}
	return labels
}

// distinctTexts writes cells with more digits if rounding would put two groups on one line.
func distinctTexts(cells []any) []string {
	texts, exact := make([]string, len(cells)), make([]string, len(cells))
	meant, clash := map[string]string{}, false
	for i, cell := range cells {
		texts[i] = table.Readable(cell)
		if exact[i] = texts[i]; isNumber(cell) {
			exact[i] = brief(cell.(float64), 12)
		}
		earlier, seen := meant[texts[i]]
		meant[texts[i]], clash = exact[i], clash || seen && earlier != exact[i]
	}
	if clash {
		return exact
	}
	return texts
}

func isNumber(cell any) bool {
	_, number := cell.(float64)
	return number
}

// omitEmptyGroups names the groups in which no row has anything to draw.
func (f *Figure) omitEmptyGroups(groups []string, drawn map[string]bool) {
	var empty distinct[string]
	for _, group := range groups {
		if group != "" && !drawn[group] {
			empty.number(group)
		}
	}
	if len(empty.keys) > 0 {
		f.omit("Nothing to draw for %s.", drawable(strings.Join(empty.keys, "; "), longestTitle))
	}
}

func join(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + ", " + b
}

// distinct numbers keys from 0 in order of first appearance.
type distinct[K comparable] struct {
	keys  []K
	index map[K]int
}

func (d *distinct[K]) number(key K) int {
	i, known := d.index[key]
	if !known {
		if d.index == nil {
			d.index = map[K]int{}
		}
		i = len(d.keys)
		d.keys, d.index[key] = append(d.keys, key), i
	}
	return i
}

// heading turns a column's name into words and a unit: latency_us becomes "latency (µs)".
func heading(column string) string {
	name, unit := splitUnit(column)
	if name == "" || unit == "" {
		return name + unit
	}
	return name + " (" + unit + ")"
}

func splitUnit(column string) (name, unit string) {
	for _, known := range [][2]string{
		{"mb_per_s", "MB/s"}, {"kb_per_s", "kB/s"}, {"gb_per_s", "GB/s"}, {"mbit_per_s", "Mbit/s"}, {"gbit_per_s", "Gbit/s"},
		{"per_s", "per second"},
		{"ns", "ns"}, {"us", "µs"}, {"ms", "ms"}, {"s", "s"}, {"hz", "Hz"}, {"khz", "kHz"}, {"mhz", "MHz"},
		{"bytes", "bytes"}, {"kb", "kB"}, {"kib", "KiB"}, {"mb", "MB"}, {"mib", "MiB"}, {"percent", "%"},
	} {
		if rest, found := strings.CutSuffix("_"+column, "_"+known[0]); found {
			column, unit = rest, known[1]
			break
		}
	}
	return strings.TrimSpace(strings.ReplaceAll(column, "_", " ")), unit
}
