package sweep

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"weft/lib/stats"
	"weft/lib/table"
)

const confidence = 0.95

// group is the rows, one from each seed, that measure the same thing at one point.
type group struct {
	point, failed int
	// key is the values of the label columns, or the row's place in its run.
	key  []any
	runs int
	// samples holds the cells of each output that is not a label.
	samples [][]any
	// places are where its rows come from.
	places []place
}

// place is a row of a run.
type place struct {
	record *Record
	row    int
}

// grouping is how the rows of different seeds are matched.
type grouping struct {
	// labels is the number of leading outputs that name a row. With byPlace, none does.
	labels  int
	byPlace bool
}

func (r *Results) pointRecords(point int) []*Record {
	return r.records[point*r.grid.Seeds : (point+1)*r.grid.Seeds]
}

func (r *Results) label(record *Record, row, columns int) []any {
	cells := make([]any, columns)
	for i := range cells {
		cells[i] = record.cell(row, r.outputs[i])
	}
	return cells
}

func keyText(cells []any) string { return fmt.Sprintf("%#v", cells) }

// grouping takes as labels the fewest leading columns that tell apart the rows of every run. If
// those turn out to be measurements, rows are matched by their place.
func (r *Results) grouping() grouping {
	for columns := 0; columns < max(len(r.outputs), 1); columns++ {
		if distinct, recurring := r.tryLabels(columns); distinct && recurring {
			return grouping{labels: columns}
		} else if distinct {
			break
		}
	}
	return grouping{byPlace: true}
}

// tryLabels says whether the leading columns are distinct within each run, and whether they recur
// from seed to seed: they are text, or at each point some run has all the values that occur.
func (r *Results) tryLabels(columns int) (distinct, recurring bool) {
	recurring, numeric := true, false
	for point := range len(r.records) / r.grid.Seeds {
		lastSeen, most := map[string]*Record{}, 0
		for _, record := range r.pointRecords(point) {
			if record == nil {
				continue
			}
			for row := range record.Rows {
				label := r.label(record, row, columns)
				key := keyText(label)
				if lastSeen[key] == record {
					return false, false
				}
				lastSeen[key], numeric = record, numeric || slices.ContainsFunc(label, is[float64])
			}
			most = max(most, len(record.Rows))
		}
		recurring = recurring && len(lastSeen) == most
	}
	return true, recurring || !numeric
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

func (r *Results) groups(by grouping) []*group {
	var groups []*group
	for point := range len(r.records) / r.grid.Seeds {
		groups = append(groups, r.groupsAt(point, by)...)
	}
	return groups
}

func (r *Results) groupsAt(point int, by grouping) []*group {
	var groups []*group
	index, failed, empty := map[string]*group{}, 0, 0
	newGroup := func(key []any) *group {
		groups = append(groups, &group{point: point, key: key, samples: make([][]any, len(r.outputs)-by.labels)})
		return groups[len(groups)-1]
	}
	for _, record := range r.pointRecords(point) {
		switch {
		case record == nil:
			continue
		case record.Outcome != OK:
			failed++
		case len(record.Rows) == 0:
			empty++
		}
		for row := range record.Rows {
			key := r.label(record, row, by.labels)
			if by.byPlace {
				key = []any{float64(row + 1)}
			}
			g := index[keyText(key)]
			if g == nil {
				g = newGroup(key)
				index[keyText(key)] = g
			}
			g.runs, g.places = g.runs+1, append(g.places, place{record, row})
			for i, column := range r.outputs[by.labels:] {
				if cell := record.sample(row, column); cell != nil {
					g.samples[i] = append(g.samples[i], cell)
				}
			}
		}
	}
	if len(groups) == 0 && failed+empty > 0 {
		newGroup(make([]any, len(r.keyColumns(by)))).runs = empty
	}
	for _, g := range groups {
		g.failed = failed
	}
	return groups
}

func (r *Results) keyColumns(by grouping) []string {
	if by.byPlace {
		return []string{"row"}
	}
	var names []string
	for _, column := range r.outputs[:by.labels] {
		names = append(names, r.names[column])
	}
	return names
}

// estimate is what the samples of one output come to.
type estimate struct {
	// mean is a number, the share of booleans that are true, text, or nil.
	mean      any
	halfWidth any
	count     int
	booleans  bool
	// The rest is for shares.
	low, high any
	pooled    stats.Share
}

func (p pooling) estimate(samples []any) estimate {
	if shares := sharesOf(samples); shares != nil {
		return p.pool(shares)
	}
	var tally stats.Tally
	var e estimate
	unbounded, trues := 0.0, 0
	for _, sample := range samples {
		if share, ok := sample.(stats.Share); ok {
			sample = share.Value()
		}
		switch n, number := sample.(float64); {
		case number && (math.IsNaN(n) || math.IsInf(n, 0)):
			unbounded += n
			e.count++
		case number:
			tally.Add(n)
			e.count++
		case sample == true:
			trues++
		}
	}
	switch {
	case unbounded != 0:
		e.mean = unbounded
	case e.count > 0:
		if e.mean = tally.Mean(); e.count > 1 {
			interval, _ := tally.Interval(confidence)
			e.halfWidth = interval.HalfWidth
		}
	case len(samples) == 0:
	case !slices.ContainsFunc(samples, is[string]):
		e = estimate{mean: float64(trues) / float64(len(samples)), count: len(samples), booleans: true}
	case slices.ContainsFunc(samples, func(sample any) bool { return sample != samples[0] }):
		e = estimate{mean: "(varies)", count: len(samples)}
	default:
		e = estimate{mean: samples[0], count: len(samples)}
	}
	return e
}

// readable is an estimate in one cell, with no more digits than its interval can bear.
func (e estimate) readable(runs int) any {
	mean, number := e.mean.(float64)
	half, _ := e.halfWidth.(float64)
	var text string
	switch {
	case e.booleans && (mean == 0 || mean == 1):
		return mean == 1
	case e.booleans:
		return fmt.Sprintf("true in %.0f of %d", mean*float64(e.count), e.count)
	case e.high != nil:
		text = readableBounds(mean, e.low.(float64), e.high.(float64))
	case !number, half == 0 && e.count == runs:
		return e.mean
	case half < math.Abs(mean)*1e-9 || half == 0 || half > 1e12:
		if text = strconv.FormatFloat(mean, 'g', 6, 64); half > 0 {
			text += fmt.Sprintf(" ± %.2g", half)
		}
	default:
		decimals := max(0, 1-int(math.Floor(math.Log10(half))))
		text = fmt.Sprintf("%.*f ± %.*f", decimals, mean, decimals, half)
	}
	if e.count != runs {
		text += fmt.Sprintf(" (%d of %d)", e.count, runs)
	}
	return text
}

// Summary has a row for each point, or for each of the rows that the script gives at a point. A
// numeric result x has its mean in x, the half width of its 95% interval in x_ci95, and the number
// of runs that gave it in x_n. A count out of a total is pooled, and also has x_low, x_high, x_count and x_total.
func (r *Results) Summary() *table.Table { return r.summarise(false) }

// Readable is the Summary for people: parameters as they were typed, and "mean ± half width" in one cell.
func (r *Results) Readable() *table.Table { return r.summarise(true) }

func (r *Results) summarise(readable bool) *table.Table {
	by := r.grouping()
	t := &table.Table{Columns: slices.Concat(r.parameters, r.keyColumns(by), []string{"runs"})}
	showFailed := !readable || len(r.Failures) > 0
	if showFailed {
		t.Columns = append(t.Columns, "failed")
	}
	measured := r.outputs[by.labels:]
	groups, spread, pools := r.groups(by), make([]bool, len(measured)), make([]pooling, len(measured))
	for i, column := range measured {
		t.Columns = append(t.Columns, r.names[column])
		if spread[i] = !readable && r.numeric(column); spread[i] {
			t.Columns = append(t.Columns, r.unused(r.names[column]+"_ci95"), r.unused(r.names[column]+"_n"))
		}
		if pools[i] = poolingOf(groups, i); spread[i] && pools[i].counted {
			for _, suffix := range []string{"_low", "_high", "_count", "_total"} {
				t.Columns = append(t.Columns, r.unused(r.names[column]+suffix))
			}
		}
	}
	for _, g := range groups {
		cells := slices.Concat(r.pointCells(g.point, readable), g.key, []any{float64(g.runs)})
		if showFailed {
			cells = append(cells, float64(g.failed))
		}
		for i, samples := range g.samples {
			switch e := pools[i].estimate(samples); {
			case readable:
				cells = append(cells, e.readable(g.runs))
			case spread[i] && pools[i].counted:
				cells = append(cells, e.mean, e.halfWidth, float64(e.count), e.low, e.high, e.pooled.Count, e.pooled.Total)
			case spread[i]:
				cells = append(cells, e.mean, e.halfWidth, float64(e.count))
			default:
				cells = append(cells, e.mean)
			}
		}
		t.Rows = append(t.Rows, cells)
	}
	return t
}

func (r *Results) numeric(column string) bool {
	return slices.ContainsFunc(r.records, func(record *Record) bool {
		for row := 0; record != nil && row < len(record.Rows); row++ {
			if is[float64](record.cell(row, column)) {
				return true
			}
		}
		return false
	})
}

// unused lengthens a heading until it is neither the script's nor a parameter's.
func (r *Results) unused(name string) string {
	for slices.Contains(r.outputs, name) || slices.Contains(r.parameters, name) {
		name += "_"
	}
	return name
}
