package sweep

import (
	"slices"

	"weft/lib/plot"
	"weft/lib/table"
)

// declaredPlots gives the script's own plots, with its columns under their names in the sweep.
// A title that changes from run to run would be wrong for most of them, and is dropped.
func (r *Results) declaredPlots() []plot.Spec {
	var specs []plot.Spec
	for _, record := range r.records {
		if record != nil && len(specs) == 0 {
			specs = slices.Clone(record.Plots)
		}
		for i := 0; record != nil && i < min(len(specs), len(record.Plots)); i++ {
			if record.Plots[i].Title != specs[i].Title {
				specs[i].Title = ""
			}
		}
	}
	for i := range specs {
		s := &specs[i]
		s.X, s.Z, s.Y, s.By, s.Error = r.names[s.X], r.names[s.Z], r.headings(s.Y), r.headings(s.By), r.headings(s.Error)
	}
	return specs
}

func (r *Results) headings(columns []string) []string {
	headings := slices.Clone(columns)
	for i, column := range columns {
		if heading, known := r.names[column]; known {
			headings[i] = heading
		}
	}
	return headings
}

// drawDeclared draws a script's plot over all the runs. It draws nothing if that would mislead:
// where x changes with the seed, or where every line would be a single point.
func (r *Results) drawDeclared(spec plot.Spec, factors []factor) ([]*plot.Figure, error) {
	rows := r.rowsToPlot()
	shown := slices.Clone(spec.By)
	if spec.Kind != plot.Histogram {
		shown = append(shown, spec.X)
	}
	if spec.Kind == plot.HeatMap {
		shown = append(shown, spec.Y...)
	}
	// The plot needs no telling apart of a parameter that one of its columns stands for, as attempted_khz does for rate.
	var hidden []factor
	lineKey := slices.Clone(spec.By)
	for _, f := range factors {
		standsFor := func(column string) bool { return fixes(rows, column, f.name) && fixes(rows, f.name, column) }
		if f.axis != nil && !slices.ContainsFunc(shown, standsFor) {
			hidden, lineKey = append(hidden, f), append(lineKey, f.name)
		}
	}
	changesWithSeed := func(column string) bool { return !fixes(rows, column, append(slices.Clone(r.parameters), "row")...) }
	if spec.Kind != plot.Histogram && (changesWithSeed(spec.X) || fixes(rows, spec.X, lineKey...)) {
		return nil, nil
	}
	lines := maxLines // a heat map has room for no more
	if spec.Kind != plot.HeatMap {
		lines = max(len(spec.Y), 1) * combinations(rows, spec.By...)
	}
	return draw(spec, rows, hidden, lines)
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
