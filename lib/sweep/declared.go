package sweep

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"weft/lib/plot"
	"weft/lib/table"
)

// declaredPlot is one of the script's own plots, with its columns under their names in the sweep.
type declaredPlot struct {
	spec plot.Spec
	// runs says which of the grid's runs declared it.
	runs map[int]bool
	// varying names the texts that change from run to run. They would be wrong for most, and are dropped.
	varying []string
}

func (p *declaredPlot) String() string {
	switch {
	case p.spec.Title != "":
		return fmt.Sprintf("the plot %q", p.spec.Title)
	case p.spec.Kind == plot.Histogram:
		return "the histogram of " + p.spec.X
	case p.spec.Kind == plot.HeatMap:
		return "the heat map of " + p.spec.Z
	}
	return "the plot of " + strings.Join(p.spec.Y, ", ") + " against " + p.spec.X
}

// declaredPlots takes the runs' plots for the same if they differ only in their texts.
func (r *Results) declaredPlots() []*declaredPlot {
	var plots []*declaredPlot
	alike := map[string][]*declaredPlot{}
	for n, record := range r.records {
		for i := 0; record != nil && i < len(record.Plots); i++ {
			spec, bare := record.Plots[i], record.Plots[i]
			bare.Title, bare.XLabel, bare.YLabel = "", "", ""
			key := fmt.Sprintf("%#v", bare)
			at := slices.IndexFunc(alike[key], func(p *declaredPlot) bool { return !p.runs[n] })
			if at < 0 {
				at, plots = len(alike[key]), append(plots, &declaredPlot{spec: r.renamed(spec), runs: map[int]bool{}})
				alike[key] = append(alike[key], plots[len(plots)-1])
			}
			alike[key][at].add(n, spec)
		}
	}
	return plots
}

func (p *declaredPlot) add(run int, spec plot.Spec) {
	p.runs[run] = true
	agree := func(option string, kept *string, given string) {
		if *kept != given && !slices.Contains(p.varying, option) {
			*kept, p.varying = "", append(p.varying, option)
		}
	}
	agree("title", &p.spec.Title, spec.Title)
	agree("x_label", &p.spec.XLabel, spec.XLabel)
	agree("y_label", &p.spec.YLabel, spec.YLabel)
}

func (r *Results) renamed(s plot.Spec) plot.Spec {
	headings := func(columns []string) []string {
		columns = slices.Clone(columns)
		for i, column := range columns {
			columns[i] = r.heading(column)
		}
		return columns
	}
	s.X, s.Z, s.Y, s.By, s.Error = r.heading(s.X), r.heading(s.Z), headings(s.Y), headings(s.By), headings(s.Error)
	return s
}

// heading finds a name among the script's columns, and then among the parameters.
func (r *Results) heading(name string) string {
	if slices.Contains(r.outputs, name) {
		return r.names[name]
	}
	if i := r.grid.axis(name); i >= 0 {
		return r.parameters[i]
	}
	return name
}

// only leaves out all but some of the runs that succeeded.
func (r *Results) only(runs map[int]bool) *Results {
	some := *r
	some.records, some.Failures = make([]*Record, len(r.records)), nil
	for n := range runs {
		if r.records[n].Outcome == OK {
			some.records[n] = r.records[n]
		}
	}
	return &some
}

// drawDeclared draws a script's plot over the runs that declared it, unless that would mislead.
func (r *Results) drawDeclared(p *declaredPlot, by grouping) ([]*plot.Figure, []error) {
	declaring := r.only(p.runs)
	spec, rows := p.spec, declaring.rowsToPlot()
	hidden := hiddenFactors(spec, rows, r.factors(rows, by))
	if spec.Kind != plot.Histogram && slices.Contains(rows.Columns, spec.X) && !slices.Contains(r.parameters, spec.X) {
		if spec.X != "seed" && !fixes(rows, spec.X, append(slices.Clone(r.parameters), "row")...) {
			return nil, []error{fmt.Errorf("is left out, since %s changes with the seed; weft run --plot draws it for one run", spec.X)}
		}
		if hidden = alongX(spec, rows, hidden); fixes(rows, spec.X, lineKey(spec, hidden)...) {
			return nil, []error{errors.New("is left out, since each line would be one point")}
		}
	}
	lines := maxLines // a heat map has room for no more
	if spec.Kind != plot.HeatMap {
		lines = max(len(spec.Y), 1) * combinations(rows, spec.By...)
	}
	spec = r.inUnits(spec, rows)
	declaring.poolForPlot(spec, rows, by)
	figures, problems := draw(spec, rows, hidden, lines)
	if len(figures) > 0 && len(p.varying) > 0 {
		problems = append(problems, fmt.Errorf("is drawn without the script's %s, which is not the same in every run", strings.Join(p.varying, " or ")))
	}
	return figures, problems
}

// hiddenFactors are the parameters that a plot does not show, even through a column that stands
// for one, as attempted_khz does for rate.
func hiddenFactors(spec plot.Spec, rows *table.Table, factors []factor) []factor {
	shown := slices.Clone(spec.By)
	if spec.Kind != plot.Histogram {
		shown = append(shown, spec.X)
	}
	if spec.Kind == plot.HeatMap {
		shown = append(shown, spec.Y...)
	}
	return slices.DeleteFunc(factors, func(f factor) bool {
		return f.axis == nil || slices.ContainsFunc(shown, func(column string) bool { return fixes(rows, column, f.name) && fixes(rows, f.name, column) })
	})
}

func lineKey(spec plot.Spec, hidden []factor) []string {
	key := slices.Clone(spec.By)
	for _, f := range hidden {
		key = append(key, f.name)
	}
	return key
}

// alongX joins lines that would be single points, along a parameter whose values all give different xs.
func alongX(spec plot.Spec, rows *table.Table, hidden []factor) []factor {
	if !fixes(rows, spec.X, lineKey(spec, hidden)...) {
		return hidden
	}
	for i, f := range slices.Backward(hidden) {
		if others := slices.Delete(slices.Clone(hidden), i, i+1); fixes(rows, f.name, append(lineKey(spec, others), spec.X)...) {
			return others
		}
	}
	return hidden
}

// inUnits shows as they were typed the parameters that a plot names and the script's rows lack,
// which would otherwise be in seconds or hertz with no unit. It changes the rows.
func (r *Results) inUnits(spec plot.Spec, rows *table.Table) plot.Spec {
	for i, name := range r.parameters {
		if _, given := r.names[r.grid.Axes[i].Name]; given {
			continue
		}
		f := newFactor(rows, name, &r.grid.Axes[i])
		if at := slices.Index(spec.By, name); at >= 0 {
			spec.By = slices.Clone(spec.By)
			spec.By[at] = f.typed(rows).name
		}
		switch {
		case spec.X == name && spec.XLabel == "":
			spec.XLabel = f.rescale(rows)
		case spec.Kind != plot.Histogram && slices.Equal(spec.Y, []string{name}) && spec.YLabel == "" && len(spec.Error) == 0:
			spec.YLabel = f.rescale(rows)
		}
	}
	return spec
}

// fixes reports whether rows that agree in some columns always agree in another.
func fixes(rows *table.Table, column string, by ...string) bool {
	return combinations(rows, append(slices.Clone(by), column)...) == combinations(rows, by...)
}

// combinations counts the different values that some columns take together.
func combinations(rows *table.Table, columns ...string) int {
	seen, cells := map[string]bool{}, make([]any, len(columns))
	for _, row := range rows.Rows {
		for i, column := range columns {
			if at := slices.Index(rows.Columns, column); at >= 0 {
				cells[i] = row[at]
			}
		}
		seen[keyText(cells)] = true
	}
	return len(seen)
}
