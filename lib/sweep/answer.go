package sweep

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"weft/lib/stats"
	"weft/lib/sweep/internal/search"
	"weft/lib/table"
)

// Answer is what a search has found.
type Answer struct {
	// Found says that the first row's means meet the requirements. Settled says that it is shown to be the best design, or
	// if none was found that none passes.
	Found, Settled bool
	// Text says so in a few sentences, one to a line.
	Text string
	// Results has the runs that the answer rests on, and Runs counts them.
	Results *Results
	Runs    int

	inquiry *inquiry
	found   search.Answer
	// designs has one row for each run, and shown is its Readable summary, whose rows are those of the points in shownAt.
	designs *Results
	shown   *table.Table
	shownAt map[int]int
}

// Answer judges the runs that the folder has. It gives nil if the search needs more.
func (f *Folder) Answer() (*Answer, error) {
	q, err := f.inquire(func([]int) error { return errUnfinished })
	if errors.Is(err, errUnfinished) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	a := &Answer{inquiry: q, found: q.Answer(), Runs: len(q.used), shownAt: map[int]int{}}
	a.Found, a.Settled = a.found.Best >= 0, a.found.Settled
	records, merged := make([]*Record, f.manifest.Size()), make([]*Record, f.manifest.Size())
	for _, n := range q.used {
		records[n], merged[n] = f.record(n), f.record(n).inOneRow()
	}
	a.Results, a.designs = f.results(records), f.results(merged)
	a.shown = a.designs.Readable()
	for row, point := range slices.Sorted(slices.Values(a.found.Ranking)) {
		a.shownAt[point] = row
	}
	a.showGrounds()
	a.Text = a.conclusion()
	a.Results.Notes = slices.Concat(a.runsNotes(), a.notes(), a.designs.lossNotes(func(column string) bool {
		return slices.ContainsFunc(q.criteria, func(c criterion) bool { return c.name == column })
	}))
	return a, nil
}

// showGrounds replaces each interval that still has passing values in it, though its design is shown to fail, with the
// bound that the verdict rests on. An interval from two or three runs is wide, however far beyond the limit all of them are.
func (a *Answer) showGrounds() {
	for i, c := range a.inquiry.criteria {
		values := a.intervals(c.name)
		for point, bound := range a.found.Beyond {
			value, known := values[point]
			if !known || a.found.Findings[point].Column != i || !straddles(value, c.Limit) {
				continue
			}
			a.shown.Rows[a.shownAt[point]][slices.Index(a.shown.Columns, a.designs.heading(c.name))] = oneSided(value.Mean, bound, c)
		}
	}
}

// oneSided is "mean (over bound)". The bound is rounded towards the limit, to two digits of their distance.
func oneSided(mean, bound float64, c criterion) string {
	scale := math.Pow10(1 - int(math.Floor(math.Log10(max(math.Abs(bound-c.Limit), math.Abs(mean-c.Limit)/100, 1e-15)))))
	side, rounded := "over", max(math.Floor(bound*scale)/scale, c.Limit)
	if c.Higher {
		side, rounded = "under", min(math.Ceil(bound*scale)/scale, c.Limit)
	}
	return fmt.Sprintf("%s (%s %s)", table.Readable(math.Round(mean*scale)/scale), side, table.Readable(rounded))
}

func straddles(i stats.Interval, limit float64) bool {
	return i.Low < i.High && i.Low <= limit && limit <= i.High
}

// inOneRow keeps the columns that have one value.
func (r *Record) inOneRow() *Record {
	if len(r.Rows) < 2 {
		return r
	}
	one := &Record{Run: r.Run, Outcome: r.Outcome, Rows: []row{nil}, Shares: []map[string]stats.Share{{}}}
	for _, column := range r.Columns {
		if first, several := r.rowWith(column); first >= 0 && !several {
			one.Columns, one.Rows[0] = append(one.Columns, column), append(one.Rows[0], r.cell(first, column))
			one.Shares[0][column], _ = r.sample(first, column).(stats.Share)
		}
	}
	return one
}

// Summary has a row for each design that was run: the best, and then its rivals from the nearest. Its columns are those of a
// sweep's summary, and then verdict, confidence and why.
func (a *Answer) Summary() *table.Table {
	summary := a.designs.Summary()
	return a.ranked(summary, summary.Columns)
}

// Readable is the Summary for people. Unless all are asked for, it has only the columns that the goal names.
func (a *Answer) Readable(all bool) *table.Table {
	if all {
		return a.ranked(a.shown, a.shown.Columns)
	}
	columns := slices.Clone(a.designs.parameters)
	for _, c := range a.inquiry.criteria {
		if name := a.designs.heading(c.name); !slices.Contains(columns, name) && slices.Contains(a.shown.Columns, name) {
			columns = append(columns, name)
		}
	}
	return a.ranked(a.shown, append(columns, "runs"))
}

func (a *Answer) ranked(from *table.Table, columns []string) *table.Table {
	t := &table.Table{Columns: append(slices.Clone(columns), a.designs.unused("verdict"), a.designs.unused("confidence"), a.designs.unused("why"))}
	for _, point := range a.found.Ranking {
		var cells []any
		for _, column := range columns {
			cells = append(cells, from.At(a.shownAt[point], slices.Index(from.Columns, column)))
		}
		var confidence any
		if point == a.found.Best && a.found.Confidence > 0 {
			confidence = a.found.Confidence
		}
		verdict, why := a.verdict(point)
		t.Rows = append(t.Rows, append(cells, verdict, confidence, why))
	}
	return t
}

// varied keeps, of a word for each parameter, those for the ones that have several values.
func (a *Answer) varied(words []string) []string {
	var kept []string
	for i, axis := range a.designs.grid.Axes {
		if len(axis.Values) > 1 {
			kept = append(kept, words[i])
		}
	}
	return kept
}

// design names a point by the parameters that vary.
func (a *Answer) design(point int) string {
	words := a.designs.grid.point(point)
	for i, axis := range a.designs.grid.Axes {
		words[i] = Axis{Name: axis.Name, Values: []string{words[i]}}.String()
	}
	if words = a.varied(words); words == nil {
		return "the one design"
	}
	return strings.Join(words, " ")
}

func (a *Answer) verdict(point int) (verdict, why string) {
	q, f := a.inquiry, a.found.Findings[point]
	objective, limit := q.criteria[0].name, q.criteria[f.Column].text
	switch best := point == a.found.Best; {
	case best && a.Settled:
		return "best", a.passed()
	case best && f.Verdict == search.Passes:
		return "leads", "a rival is undecided"
	case best:
		return "leads", a.doubt(point)
	case f.Verdict == search.Passes:
		return "passes", fmt.Sprintf("passes, with a %s %s", a.worse(), objective)
	case f.Verdict == search.Ties && f.Column > 0:
		return "undecided", fmt.Sprintf("the same %s, and seems to miss %s", objective, limit)
	case f.Verdict == search.Ties:
		return "ties", "the same " + objective
	case f.Verdict == search.Worse:
		return "worse", a.worse() + " " + objective
	case f.Verdict == search.Broken:
		return "broken", q.faults[point]
	case f.Verdict == search.Fails && f.By != point:
		return "fails", fmt.Sprintf("misses %s, as %s does", limit, a.design(f.By))
	case f.Verdict == search.Fails:
		return "fails", "misses " + limit
	}
	return "undecided", a.doubt(point)
}

func (a *Answer) worse() string {
	if a.inquiry.criteria[0].Higher {
		return "lower"
	}
	return "higher"
}

func (a *Answer) passed() string {
	best := "lowest"
	if a.inquiry.criteria[0].Higher {
		best = "highest"
	}
	if best = "the " + best + " " + a.inquiry.criteria[0].name; len(a.inquiry.criteria) > 1 {
		best += " that passes"
	}
	return best
}

func (a *Answer) doubt(point int) string {
	q := a.inquiry
	switch column := a.found.Findings[point].Column; {
	case q.faults[point] != "":
		return q.faults[point]
	case q.Runs(point) == 1:
		return "one run is too few"
	case column > 0:
		return "may or may not meet " + q.criteria[column].text
	}
	return "too close to call on " + q.criteria[0].name
}
