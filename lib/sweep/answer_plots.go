package sweep

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"weft/lib/plot"
	"weft/lib/stats"
	"weft/lib/table"
)

const (
	plottedDesigns = 12
	// nearLimit is how many times the limit's own size a design may be from it, before it would flatten the others in a plot.
	nearLimit = 4
	// barRuns is the fewest runs that get a bar, for the same reason.
	barRuns = 4
)

// Plots draws each requirement for the best design and its nearest rivals, beside its limit.
func (a *Answer) Plots() []*plot.Figure {
	var figures []*plot.Figure
	objective := a.inquiry.criteria[0]
	scores := a.intervals(objective.name)
	for _, c := range a.inquiry.criteria[1:] {
		values := a.intervals(c.name)
		points := slices.DeleteFunc(slices.Clone(a.found.Ranking), func(point int) bool {
			value, known := values[point]
			return !known || point != a.found.Best && c.Limit != 0 && math.Abs(value.Mean-c.Limit) > nearLimit*math.Abs(c.Limit)
		})
		points = points[:min(len(points), plottedDesigns)]
		slices.SortStableFunc(points, func(x, y int) int { return cmp.Compare(scores[x].Mean, scores[y].Mean) })
		rows := &table.Table{Columns: []string{"design", "y", "line"}}
		for _, point := range points {
			verdict, _ := a.verdict(point)
			name := fmt.Sprintf("%s (%s)", strings.Join(a.varied(a.designs.grid.point(point)), ", "), verdict)
			var value any = values[point]
			if a.inquiry.Runs(point) < barRuns || verdict == "fails" && straddles(values[point], c.Limit) {
				value = values[point].Mean
			}
			rows.Rows = append(rows.Rows, []any{name, value, "mean"}, []any{name, c.Limit, "limit"})
		}
		spec := plot.Spec{
			Kind: plot.Lines, Title: "The nearest designs, and " + c.text, X: "design", Y: []string{"y"}, By: []string{"line"}, YLabel: c.name,
			XLabel: fmt.Sprintf("%s, in order of %s (no bar under %d runs)", strings.Join(a.varied(a.designs.grid.names()), ", "), objective.name, barRuns),
		}
		// The table says all that there is to say of one design.
		if figure, err := spec.Figure(rows); err == nil && len(points) > 1 {
			figures = append(figures, figure)
		}
	}
	return figures
}

// intervals gives a column at each point that has a finite number for it.
func (a *Answer) intervals(column string) map[int]stats.Interval {
	intervals := map[int]stats.Interval{}
	if i := slices.Index(a.designs.outputs, column); i >= 0 {
		groups := a.designs.groups(grouping{})
		pooling := poolingOf(groups, i)
		for _, g := range groups {
			if interval, ok := pooling.estimate(g.samples[i]).interval(); ok {
				intervals[g.point] = interval
			}
		}
	} else if axis := a.designs.grid.axis(column); axis >= 0 {
		for point, n := range a.designs.grid.numbersOf(axis) {
			intervals[point] = stats.Interval{Mean: n, Low: n, High: n}
		}
	}
	return intervals
}

// interval has no width if the runs give none.
func (e estimate) interval() (stats.Interval, bool) {
	mean, ok := e.mean.(float64)
	half, _ := e.halfWidth.(float64)
	i := stats.Interval{Mean: mean, Low: mean - half, High: mean + half}
	if e.high != nil {
		i.Low, i.High = e.low.(float64), e.high.(float64)
	}
	return i, ok && !math.IsNaN(mean) && !math.IsInf(mean, 0)
}
