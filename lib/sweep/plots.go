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

// factors lists those that take several values, with the best one for an x axis last.
func (r *Results) factors(rows *table.Table, by grouping) []factor {
	var factors []factor
	for i, name := range slices.Concat(r.parameters, r.keyColumns(by)) {
		f, seen := factor{name: name, column: slices.Index(rows.Columns, name)}, map[any]bool{nil: true}
		if i < len(r.grid.Axes) {
			f.axis = &r.grid.Axes[i]
		}
		for _, row := range rows.Rows {
			if cell := row[f.column]; !seen[cell] {
				seen[cell], f.values = true, append(f.values, cell)
			}
		}
		if len(f.values) > 1 {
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

// alongBottom makes the factor an x axis, and puts its column in the unit that the axis names.
func (f factor) alongBottom(rows *table.Table) plot.Spec {
	spec := plot.Spec{Kind: plot.Lines, X: f.name}
	n := f.numbers()
	if last := len(n) - 1; last > 1 {
		spec.LogX = n[0] > 0 && n[last] >= logSpan*n[0] && n[last/2] < n[last]/4
	}
	if f.axis == nil || n == nil {
		return spec
	}
	if unit, size := readableUnit(units.Dimension(f.axis.Type), n[len(n)-1]); unit != "" {
		spec.XLabel = f.name + " (" + unit + ")"
		for _, row := range rows.Rows {
			row[f.column] = row[f.column].(float64) / size
		}
	}
	return spec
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

// retype turns a parameter's values into name=value, as they were typed, for a legend or a title.
func (f factor) retype(rows *table.Table) {
	if f.axis == nil {
		return
	}
	typed := map[any]any{}
	for _, value := range f.axis.Values {
		typed[f.axis.cell(value)] = f.axis.Name + "=" + value
	}
	for _, row := range rows.Rows {
		row[f.column] = typed[row[f.column]]
	}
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
// It changes the rows.
func draw(spec plot.Spec, rows *table.Table, factors []factor, lines int) ([]*plot.Figure, error) {
	var apart []factor
	for _, f := range factors {
		if f.retype(rows); lines*len(f.values) > maxLines {
			apart = append(apart, f)
		} else {
			lines, spec.By = lines*len(f.values), append(slices.Clip(spec.By), f.name)
		}
	}
	panels := splitPanels(rows, apart)
	var figures []*plot.Figure
	for _, p := range panels[:min(len(panels), maxPanels)] {
		if figure, err := spec.Figure(p.rows); err == nil {
			figure.Title += p.title
			figures = append(figures, figure)
		} else if !errors.Is(err, plot.ErrNoData) {
			return nil, fmt.Errorf("cannot be drawn: %w", err)
		}
	}
	if len(panels) > maxPanels {
		return figures, fmt.Errorf("needs %d plots, and the report has only the first %d", len(panels), maxPanels)
	}
	return figures, nil
}

// Plots draws the script's own plots where they suit the sweep, and then each numeric result that those
// leave out, against whatever takes the most values, or against the seed if nothing varies. The error
// says what has been left out.
func (r *Results) Plots() (figures []*plot.Figure, problems error) {
	by := r.grouping()
	factors := r.factors(r.rowsToPlot(), by)
	var drawn []string
	for _, spec := range r.declaredPlots() {
		more, err := r.drawDeclared(spec, factors)
		if len(more) == 0 {
			continue // its results get the ordinary plots
		}
		if figures, drawn = append(figures, more...), slices.Concat(drawn, spec.Y, spec.By, spec.Error, []string{spec.X, spec.Z}); err != nil {
			problems = errors.Join(problems, fmt.Errorf("the plot of %s %w", spec.X, err))
		}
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
		more, err := draw(spec, rows, others, 1)
		if figures = append(figures, more...); err != nil {
			problems = errors.Join(problems, fmt.Errorf("%s %w", column, err))
		}
	}
	return figures, problems
}
