package plot

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"weft/lib/stats"
)

const level = 0.95

// line is a curve, or the outline of a histogram.
type line struct {
	name   string
	points []point
}

type point struct {
	// The bar reaches from y-below to y+above.
	x, y, below, above float64
	saturated          bool
	// pooled says that the bar is that of all the rows at this point.
	pooled bool
}

func (f *Figure) addLines(s Spec, r *reader) {
	f.x, f.y = axis{label: heading(s.X), log: s.LogX}, axis{label: sharedHeading(s.Y), log: s.LogY}
	f.Title = f.y.label + " against " + f.x.label
	if unit := sharedUnit(s.Y); len(s.Y) > 1 && unit != "" {
		f.y.label = unit // the legend has the names
	}
	xs := f.readX(s, r)
	groups, saturated := r.labels(s.By), make([]any, len(xs))
	if r.has("saturated") {
		saturated = r.column("saturated")
	}
	drawn := map[string]bool{}
	for i, column := range s.Y {
		// A column that has no value in any row, such as latency when every run is saturated, is not in the table.
		if slices.ContainsFunc(s.Y, r.has) && !r.hasValues(column) {
			f.omit("No row has %s.", drawable(column, longestName))
			continue
		}
		ys, halfWidths, name := r.numbers(column, s.LogY), make([]float64, len(xs)), ""
		if r.countUnplaced(ys, s.X); len(s.Error) > 0 {
			halfWidths = r.numbers(s.Error[i], false)
		}
		if len(s.Y) > 1 {
			name = lineName(column, s.Y)
		}
		points, cells := make([]point, len(xs)), r.column(column)
		for row := range points {
			points[row] = point{xs[row], ys[row], math.Abs(halfWidths[row]), math.Abs(halfWidths[row]), saturated[row] == true, false}
			if i, pooled := cells[row].(stats.Interval); pooled {
				points[row].below, points[row].above, points[row].pooled = i.Mean-i.Low, i.High-i.Mean, true
			}
			drawn[groups[row]] = drawn[groups[row]] || !math.IsNaN(xs[row]+ys[row])
		}
		f.addGroups(name, groups, points)
	}
	f.omitEmptyGroups(groups, drawn)
	f.fitLines()
}

// readX treats a column with any text in it as categories.
func (f *Figure) readX(s Spec, r *reader) []float64 {
	cells := r.column(s.X)
	if slices.ContainsFunc(cells, func(cell any) bool { return cell != nil && !isNumber(cell) }) {
		if s.LogX {
			f.omit("log_x is not used, since %s holds text.", drawable(s.X, longestName))
		}
		return f.x.categories(cells)
	}
	return r.numbers(s.X, s.LogX)
}

// addGroups adds a line for each distinct group, given each point's group.
func (f *Figure) addGroups(name string, groups []string, points []point) {
	var names distinct[string]
	var members [][]point
	for row, p := range points {
		if math.IsNaN(p.x) || math.IsNaN(p.y) {
			continue
		}
		i := names.number(groups[row])
		if i == len(members) {
			members = append(members, nil)
		}
		members[i] = append(members[i], p)
	}
	for i, group := range names.keys {
		f.lines = append(f.lines, line{drawable(join(name, group), longestName), f.merge(members[i])})
	}
}

// merge sorts points, and makes one of those that share an x.
func (f *Figure) merge(points []point) []point {
	slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(a.x, b.x) })
	var merged []point
	for len(points) > 0 {
		p := points[0]
		var values stats.Tally
		hasErrors := false
		for ; len(points) > 0 && points[0].x == p.x; points = points[1:] {
			values.Add(points[0].y)
			p.saturated, hasErrors = p.saturated || points[0].saturated, hasErrors || points[0].above > 0 && !points[0].pooled
		}
		if interval, several := values.Interval(level); several || p.pooled {
			if !p.pooled || values.Min() != values.Max() {
				p.y, p.below, p.above = interval.Mean, interval.HalfWidth, interval.HalfWidth
			}
			if p.above > 0 {
				f.note("Bars are 95% confidence intervals.")
			}
			if hasErrors {
				f.omit("The error column is not used where rows share an x.")
			}
		}
		if math.IsNaN(p.above) {
			p.below, p.above = 0, 0
		}
		if p.saturated {
			f.note("Hollow points are saturated runs.")
		}
		merged = append(merged, p)
	}
	return merged
}

func (f *Figure) fitLines() {
	var xs, ys extent
	for _, l := range f.lines {
		for _, p := range l.points {
			xs.add(p.x)
			// A bar that crosses zero does not take the axis with it, unless the values are below zero too.
			if ys.add(p.y, p.y+p.above); p.y-p.below > 0 || p.y < 0 {
				ys.add(p.y - p.below)
			} else if !f.y.log {
				ys.add(0)
			}
		}
	}
	if f.x.ticks == nil {
		f.x.fit(xs)
	}
	f.y.fit(ys)
	for i := range f.lines {
		f.lines[i].points = f.thin(f.lines[i].points)
	}
}

// thin keeps the lowest and the highest point in each sliver of the x axis, so that a long line
// looks the same and draws quickly.
func (f *Figure) thin(points []point) []point {
	const slivers = 1000
	if len(points) <= 2*slivers {
		return points
	}
	sliver := func(p point) int { return int(f.x.place(p.x) * slivers) }
	var kept []point
	for len(points) > 0 {
		low, high, end := 0, 0, 1
		for ; end < len(points) && sliver(points[end]) == sliver(points[0]); end++ {
			if points[end].y < points[low].y {
				low = end
			} else if points[end].y > points[high].y {
				high = end
			}
		}
		if kept = append(kept, points[min(low, high)]); low != high {
			kept = append(kept, points[max(low, high)])
		}
		points = points[end:]
	}
	return kept
}

func sharedUnit(columns []string) string {
	_, unit := splitUnit(columns[0])
	for _, column := range columns {
		if _, other := splitUnit(column); other != unit {
			return ""
		}
	}
	return unit
}

// lineName leaves out a unit that the axis shows.
func lineName(column string, columns []string) string {
	if name, _ := splitUnit(column); name != "" && sharedUnit(columns) != "" {
		return name
	}
	return heading(column)
}

// sharedHeading names all the columns, and a unit that they share once: "latency, p99 (µs)".
func sharedHeading(columns []string) string {
	if len(columns) == 1 {
		return heading(columns[0])
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = lineName(column, columns)
	}
	if unit := sharedUnit(columns); unit != "" {
		return strings.Join(names, ", ") + " (" + unit + ")"
	}
	return strings.Join(names, ", ")
}
