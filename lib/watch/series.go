package watch

import (
	"fmt"
	"slices"
	"strings"

	"weft/lib/plot"
	"weft/lib/table"
	"weft/machine/probe"
	"weft/machine/units"
)

// Series is a quantity over time. It has at least one bucket.
type Series struct {
	Buckets []probe.Bucket
	// Counted says that each bucket has a count of things that happened in it.
	Counted bool
}

// Whole is all the buckets as one. The Mean of a count is its total.
func (s Series) Whole() probe.Bucket {
	whole := s.Buckets[0]
	whole.To = s.Buckets[len(s.Buckets)-1].To
	var sum float64
	for _, b := range s.Buckets {
		weight := 1.0
		if !s.Counted {
			weight = float64(b.To-b.From) / float64(max(whole.To-whole.From, 1))
		}
		whole.Min, whole.Max, sum = min(whole.Min, b.Min), max(whole.Max, b.Max), sum+float64(weight*b.Mean)
	}
	if s.Counted || whole.To > whole.From {
		whole.Mean = sum
	}
	return whole
}

// Plot returns the rows and the lines that show the series. Unit says what it is a number of.
func (s Series) Plot(title, unit string) (plot.Spec, *table.Table) {
	first, whole := s.Buckets[0], s.Whole()
	column, scale := timeUnit(whole.To)
	spec := plot.Spec{Kind: plot.Lines, Title: title, X: "time_" + column, Y: []string{"max", "mean", "min"}, YLabel: unit}
	if !slices.ContainsFunc(s.Buckets, func(b probe.Bucket) bool { return b.Min != b.Max }) {
		spec.Y = []string{"mean"}
	}
	per := 1.0
	if rest, bytes := strings.CutPrefix(unit, "bytes"); bytes && whole.Max >= 2e6 {
		spec.YLabel, per = "MB"+rest, 1e6
	} else if bytes && whole.Max >= 2e3 {
		spec.YLabel, per = "KB"+rest, 1e3
	}
	if width := first.To - first.From; s.Counted {
		name, scale := timeUnit(2 * width)
		spec.YLabel = fmt.Sprintf("%s in each %.3g %s", unit, float64(width)/float64(scale), strings.Replace(name, "u", "µ", 1))
	}
	rows := &table.Table{Columns: []string{spec.X, "min", "mean", "max"}}
	for _, b := range s.Buckets {
		rows.Rows = append(rows.Rows, []any{float64(b.From) / float64(scale), b.Min / per, b.Mean / per, b.Max / per})
	}
	return spec, rows
}

// timeUnit is the largest unit of which a time is at least two.
func timeUnit(t units.Time) (name string, scale units.Time) {
	name, scale = "s", units.Second
	for _, smaller := range []string{"ms", "us", "ns"} {
		if t < 2*scale {
			name, scale = smaller, scale/1000
		}
	}
	return name, scale
}
