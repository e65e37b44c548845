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

func (f factor) alongBottom() plot.Spec {
	spec := plot.Spec{Kind: plot.Lines, X: f.name}
	n := f.numbers()
	if last := len(n) - 1; last > 1 {
		spec.LogX = n[0] > 0 && n[last] >= logSpan*n[0] && n[last/2] < n[last]/4
	}
	if f.axis != nil && n != nil {
		baseUnits := map[units.Dimension]string{units.OfTime: "s", units.OfSize: "bytes", units.OfRate: "bytes/s", units.OfFrequency: "Hz"}
		if unit := baseUnits[units.Dimension(f.axis.Type)]; unit != "" {
			spec.XLabel = f.name + " (" + unit + ")"
		}
	}
	return spec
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

// Plots draws each numeric result, with its intervals, against whatever takes the most values. Other
// parameters get a line each, or a plot each when the lines would be too many. If nothing varies,
// it draws the results against the seed. The error says what has been left out.
func (r *Results) Plots() ([]*plot.Figure, error) {
	rows, by := r.Rows(), r.grouping()
	outcome := slices.Index(rows.Columns, "outcome")
	rows.Rows = slices.DeleteFunc(rows.Rows, func(row []any) bool { return row[outcome] != string(OK) })
	base, others := plot.Spec{Kind: plot.Lines, X: "seed"}, r.factors(rows, by)
	if last := len(others) - 1; last >= 0 {
		base, others = others[last].alongBottom(), others[:last]
	}
	var apart []factor
	lines := 1
	for _, f := range others {
		if f.retype(rows); lines*len(f.values) > maxLines {
			apart = append(apart, f)
		} else {
			lines, base.By = lines*len(f.values), append(base.By, f.name)
		}
	}
	panels := splitPanels(rows, apart)
	var problems error
	if len(panels) > maxPanels {
		problems, panels = fmt.Errorf("each result needs %d plots, and the report has only the first %d", len(panels), maxPanels), panels[:maxPanels]
	}
	var figures []*plot.Figure
	for _, column := range r.outputs[by.labels:] {
		if !r.numeric(column) {
			continue
		}
		base.Y = []string{r.names[column]}
		for _, p := range panels {
			if figure, err := base.Figure(p.rows); err == nil {
				figure.Title += p.title
				figures = append(figures, figure)
			} else if !errors.Is(err, plot.ErrNoData) {
				problems = errors.Join(problems, fmt.Errorf("%s cannot be drawn: %w", column, err))
			}
		}
	}
	return figures, problems
}
