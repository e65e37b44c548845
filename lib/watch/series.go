package watch

import (
	"fmt"
	"slices"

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
	first, last := s.Buckets[0], s.Buckets[len(s.Buckets)-1]
	column, scale := "time_s", units.Second
	for _, smaller := range []string{"time_ms", "time_us", "time_ns"} {
		if last.To < 2*scale {
			column, scale = smaller, scale/1000
		}
	}
	spec := plot.Spec{Kind: plot.Lines, Title: title, X: column, Y: []string{"max", "mean", "min"}, YLabel: unit}
	if !slices.ContainsFunc(s.Buckets, func(b probe.Bucket) bool { return b.Min != b.Max }) {
		spec.Y = []string{"mean"}
	}
	if s.Counted {
		spec.YLabel = fmt.Sprintf("%s in each %.3g %s", unit, float64(first.To-first.From)/float64(scale), unitOf(column))
	}
	rows := &table.Table{Columns: []string{column, "min", "mean", "max"}}
	for _, b := range s.Buckets {
		rows.Rows = append(rows.Rows, []any{float64(b.From) / float64(scale), b.Min, b.Mean, b.Max})
	}
	return spec, rows
}

func unitOf(column string) string {
	if column == "time_us" {
		return "µs"
	}
	return column[len("time_"):]
}
