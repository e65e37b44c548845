package sweep

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"weft/lib/plot"
	"weft/lib/table"
	"weft/machine/units"
)

const (
	maxLines  = 8
	maxPanels = 12
	// logSpan is the ratio of the ends from which values that crowd at the low end get a log axis.
	logSpan = 16
)

// factor is a column that tells points apart: a parameter or a label.
type factor struct {
	name   string
	column int
	values []any
	// axis is nil for a label.
	axis *Axis
}

func newFactor(rows *table.Table, name string, axis *Axis) factor {
	f, seen := factor{name: name, column: slices.Index(rows.Columns, name), axis: axis}, map[any]bool{nil: true}
	for _, row := range rows.Rows {
		if cell := row[f.column]; !seen[cell] {
			seen[cell], f.values = true, append(f.values, cell)
		}
	}
	return f
}

// factors lists those that take several values, with the best one for an x axis last.
func (r *Results) factors(rows *table.Table, by grouping) []factor {
	var factors []factor
	for i, name := range slices.Concat(r.parameters, r.keyColumns(by)) {
		var axis *Axis
		if i < len(r.grid.Axes) {
			axis = &r.grid.Axes[i]
		}
		if f := newFactor(rows, name, axis); len(f.values) > 1 {
			factors = append(factors, f)
		}
	}
	merit := func(f factor) int {
		if f.numbers() == nil || f.name == "row" {
			return len(f.values) - maxRuns
		}
		return len(f.values)
	}
	slices.SortStableFunc(factors, func(a, b factor) int { return merit(a) - merit(b) })
	return factors
}

// numbers gives the values in order, or nil if any is not a number.
func (f factor) numbers() []float64 {
	var numbers []float64
	for _, value := range f.values {
		n, ok := value.(float64)
		if !ok {
			return nil
		}
		numbers = append(numbers, n)
	}
	slices.Sort(numbers)
	return numbers
}

// alongBottom makes the factor an x axis. It changes the rows.
func (f factor) alongBottom(rows *table.Table) plot.Spec {
	spec := plot.Spec{Kind: plot.Lines, X: f.name, XLabel: f.rescale(rows)}
	n := f.numbers()
	if last := len(n) - 1; last > 1 {
		spec.LogX = n[0] > 0 && n[last] >= logSpan*n[0] && n[last/2] < n[last]/4
	}
	return spec
}

// rescale puts a quantity's column in a unit that suits it, and gives the axis's label. For any other it gives "".
func (f factor) rescale(rows *table.Table) string {
	n := f.numbers()
	if f.axis == nil || n == nil {
		return ""
	}
	unit, size := readableUnit(units.Dimension(f.axis.Type), n[len(n)-1])
	if unit == "" {
		return ""
	}
	for _, row := range rows.Rows {
		row[f.column] = row[f.column].(float64) / size
	}
	return f.name + " (" + unit + ")"
}

// readableUnit picks the largest unit of a dimension that a value fills, and gives its size.
func readableUnit(dimension units.Dimension, value float64) (name string, size float64) {
	var names []string
	switch size = 1; dimension {
	case units.OfTime:
		names, size = []string{"ns", "µs", "ms", "s"}, 1e-9
	case units.OfSize:
		names = []string{"bytes"}
	case units.OfRate:
		names = []string{"bytes/s", "kB/s", "MB/s", "GB/s"}
	case units.OfFrequency:
		names = []string{"Hz", "kHz", "MHz", "GHz"}
	default:
		return "", 1
	}
	for len(names) > 1 && value >= 1000*size {
		names, size = names[1:], 1000*size
	}
	return names[0], size
}

// typed adds a column of a parameter's values as name=value, for a legend or a title, and gives the
// factor in that column. The parameter's own stays, since the plot may draw it too.
func (f factor) typed(rows *table.Table) factor {
	if f.axis == nil {
		return f
	}
	words := map[any]any{}
	for _, value := range f.axis.Values {
		words[f.axis.cell(value)] = f.axis.Name + "=" + value
	}
	for i, row := range rows.Rows {
		rows.Rows[i] = append(row, words[row[f.column]])
	}
	f.name, f.column = f.name+"=", len(rows.Columns)
	rows.Columns = append(rows.Columns, f.name)
	return f
}

// panel is the rows of one plot, and what they have in common.
type panel struct {
	title string
	rows  *table.Table
}

func splitPanels(rows *table.Table, factors []factor) []panel {
	var panels []panel
	index := map[string]int{}
	for _, row := range rows.Rows {
		var title strings.Builder
		for _, f := range factors {
			if title.WriteString(", "); f.axis == nil {
				title.WriteString(f.name + "=")
			}
			fmt.Fprint(&title, row[f.column])
		}
		i, known := index[title.String()]
		if !known {
			i, panels = len(panels), append(panels, panel{title.String(), &table.Table{Columns: rows.Columns}})
			index[title.String()] = i
		}
		panels[i].rows.Rows = append(panels[i].rows.Rows, row)
	}
	return panels
}

func (r *Results) rowsToPlot() *table.Table {
	rows := r.Rows()
	outcome := slices.Index(rows.Columns, "outcome")
	rows.Rows = slices.DeleteFunc(rows.Rows, func(row []any) bool { return row[outcome] != string(OK) })
	return rows
}

// draw gives each value of the factors a line of its own, or a plot of its own once the lines would be too many.
// Each problem is the rest of a sentence about the plot. It changes the rows.
func draw(spec plot.Spec, rows *table.Table, factors []factor, lines int) (figures []*plot.Figure, problems []error) {
	var apart []factor
	for _, f := range factors {
		if f = f.typed(rows); lines*len(f.values) > maxLines {
			apart = append(apart, f)
		} else {
			lines, spec.By = lines*len(f.values), append(slices.Clip(spec.By), f.name)
		}
	}
	panels := splitPanels(rows, apart)
	if len(panels) > maxPanels {
		problems = append(problems, fmt.Errorf("needs %d plots, and the report has only the first %d", len(panels), maxPanels))
	}
	for _, p := range panels[:min(len(panels), maxPanels)] {
		where := strings.Replace(p.title, ", ", " at ", 1)
		figure, err := spec.Figure(p.rows)
		if errors.Is(err, plot.ErrNoData) {
			problems = append(problems, fmt.Errorf("cannot be drawn%s: %w", where, err))
			continue
		} else if err != nil {
			return nil, []error{fmt.Errorf("cannot be drawn: %w", err)}
		}
		for _, omission := range figure.Omissions() {
			problems = append(problems, fmt.Errorf("is not whole%s: %s", where, omission))
		}
		figure.Title += p.title
		figures = append(figures, figure)
	}
	return figures, problems
}

// Plots draws the script's own plots where they suit the sweep, and then each numeric result that those
// leave out, against whatever takes the most values, or against the seed if nothing varies. The error
// has a line for each thing that has been left out.
func (r *Results) Plots() (figures []*plot.Figure, problems error) {
	var all []error
	add := func(subject string, more []*plot.Figure, problems []error) {
		figures = append(figures, more...)
		for _, problem := range problems {
			all = append(all, fmt.Errorf("%s %w", subject, problem))
		}
	}
	by := r.grouping()
	factors := r.factors(r.rowsToPlot(), by)
	var drawn []string
	for _, p := range r.declaredPlots() {
		more, problems := r.drawDeclared(p, by)
		// The results of a plot that lacks some runs get the ordinary plots too.
		if add(p.String(), more, problems); len(more) > 0 && len(p.runs) == len(r.records)-r.Missing-len(r.Failures) {
			drawn = slices.Concat(drawn, p.spec.Y, p.spec.By, p.spec.Error, []string{p.spec.X, p.spec.Z})
		}
	}
	for _, where := range r.gather(func(record *Record) []string { return record.PlotsWithData }) {
		all = append(all, fmt.Errorf("the plot at %s is left out, since a sweep keeps only results, and not a plot's own data; figure:save keeps it for each run", where))
	}
	for _, column := range r.outputs[by.labels:] {
		if !r.numeric(column) || slices.Contains(drawn, r.names[column]) {
			continue
		}
		rows, spec, others := r.rowsToPlot(), plot.Spec{Kind: plot.Lines, X: "seed"}, factors
		if last := len(factors) - 1; last >= 0 {
			spec, others = factors[last].alongBottom(rows), factors[:last]
		}
		spec.Y = []string{r.names[column]}
		r.poolForPlot(spec, rows, by)
		more, problems := draw(spec, rows, others, 1)
		add("the plot of "+column, more, problems)
	}
	return figures, errors.Join(all...)
}
